# What jobs ask for, on this machine or on a cluster.

import os

from roleprobe.workflow.gpus import gpus_in_gres, visible_gpus

PROBE_RESOURCES = {
    "mem_mb": lambda wildcards, attempt: PLAN.studies[wildcards.study].needs.probe_mb(attempt),
    "runtime": lambda wildcards, attempt: PLAN.studies[wildcards.study].needs.probe_minutes(
        attempt
    ),
}
CLUSTER_THREADS = 4


def on_cluster():
    planning_for_one = workflow.dryrun and workflow.resource_settings.nodes is not None
    return workflow.non_local_exec or not workflow.is_main_process or planning_for_one


def gpus(needs):
    settings = CONFIG.extraction
    if settings.gpus != "auto":
        return settings.gpus
    if on_cluster():
        return needs.gpus(settings.gpu_memory_gb)
    cards = visible_gpus().values()
    return min(len(cards), needs.gpus(min(cards))) if cards else 0


def profile_has_gpus(rule):
    """Whether the profile asks for this rule's GPUs itself, through `gres`."""
    settings = workflow.resource_settings
    places = (settings.overwrite_resources.get(rule, {}), settings.default_resources or {})
    gres = next((place["gres"].raw for place in places if "gres" in place), "")
    return on_cluster() and gpus_in_gres(str(gres)) > 0


def model_threads(study_of):
    """For a job that loads a model. Snakemake lowers it to the cores that it was given."""
    return lambda wildcards: (
        CLUSTER_THREADS if on_cluster() or gpus(study_of(wildcards).needs) else os.cpu_count()
    )


def model_resources(study_of, parts=lambda wildcards: 1):
    def request(wildcards, rulename):
        """Slurm's plug-in would send it beside the profile's `gres`. None leaves it out."""
        return None if profile_has_gpus(rulename) else gpus(study_of(wildcards).needs)

    def memory(wildcards, rulename, attempt):
        return study_of(wildcards).needs.extraction_mb(request(wildcards, rulename) != 0, attempt)

    def minutes(wildcards, rulename, attempt):
        on_gpu = request(wildcards, rulename) != 0
        return study_of(wildcards).needs.extraction_minutes(on_gpu, parts(wildcards), attempt)

    return {
        # One process holds the model, so all its cards must be on one node.
        "nodes": 1,
        "gpu": request,
        "mem_mb": memory,
        "runtime": minutes,
    }


def model_params(study_of):
    """`cards` has the job claim its GPUs. On a cluster, `extraction` says that it must use them."""

    def count(resources):
        return int(resources.get("gpu", gpus_in_gres(resources.get("gres", ""))))

    def cards(wildcards, resources):
        return (
            f"--gpus {count(resources)} --gpu_gb {study_of(wildcards).needs.weights_gb(True):.1f}"
        )

    def extraction(wildcards, resources):
        given = {"gpus": count(resources)} if on_cluster() else {}
        return CONFIG.extraction.model_copy(update=given).model_dump_json()

    return {"cards": cards, "extraction": extraction}


def steered_study(wildcards):
    return PLAN.studies[wildcards.study]


def steered_parts(wildcards):
    """At each layer, a steered question takes about as long as three that are extracted."""
    size = steered_study(wildcards).needs.questions
    return size / (3 * min(CONFIG.causal.questions, size) * len(CONFIG.causal.layers or [1]))
