# What jobs ask for, on this machine or on a cluster.

from roleprobe.planning.gpus import visible_gpus

PROBE_RESOURCES = {
    "mem_mb": lambda wildcards, attempt: PLAN.studies[wildcards.study].needs.probe_mb(attempt),
    "runtime": lambda wildcards, attempt: PLAN.studies[wildcards.study].needs.probe_minutes(
        attempt
    ),
}
EXPORT = "extracted/{dataset}/{model}/{prompting}/{fingerprint}/{batch}/part{part}"
CLUSTER_THREADS = 4

if visible_gpus() and "gpu" not in workflow.resource_settings.resources:
    if workflow.resource_settings.nodes is None:
        workflow.register_resource("gpu", len(visible_gpus()))


def exporter(wildcards):
    return PLAN.exporter(Path("work", EXPORT.format(**wildcards)).parents[1])


def on_cluster():
    planning_for_one = workflow.dryrun and workflow.resource_settings.nodes is not None
    return workflow.non_local_exec or workflow.remote_exec or planning_for_one


def gpus(wildcards):
    settings, needs = CONFIG.extraction, exporter(wildcards).needs
    if settings.gpus != "auto":
        return settings.gpus
    if on_cluster():
        return needs.gpus(settings.gpu_memory_gb)
    cards = visible_gpus().values()
    return min(len(cards), needs.gpus(min(cards))) if cards else 0


def extraction_threads(wildcards):
    return CLUSTER_THREADS if on_cluster() or gpus(wildcards) else workflow.cores
