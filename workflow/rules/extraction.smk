# Forward passes, and the answers and activations that they give.

from roleprobe.activations.paths import answers_path, layer_path
from roleprobe.planning.batches import Batch


rule extract:
    input:
        questions="work/questions/{dataset}.parquet",
        model="work/models/{model}.json",
    output:
        directory(f"work/{EXPORT}"),
    log:
        f"logs/{EXPORT}.log",
    benchmark:
        f"logs/{EXPORT}.tsv"
    wildcard_constraints:
        prompting=NAME_PATTERN,
        fingerprint="[0-9a-f]+",
        batch="[^/]+",
        part=r"\d+",
    conda:
        ENVIRONMENT
    threads: extraction_threads
    resources:
        gpu=gpus,
        mem_mb=lambda wildcards, attempt: exporter(wildcards).needs.extraction_mb(
            gpus(wildcards) > 0, attempt
        ),
        runtime=lambda wildcards, attempt: exporter(wildcards).needs.extraction_minutes(
            gpus(wildcards) > 0, Batch.named(wildcards.batch).parts, attempt
        ),
    params:
        **job("extraction.jobs:extract"),
        role_set=lambda wildcards: exporter(wildcards).role_set.model_dump_json(),
        layers=lambda wildcards: Batch.named(wildcards.batch).layers,
        readouts=lambda wildcards: Batch.named(wildcards.batch).readouts,
        parts=lambda wildcards: Batch.named(wildcards.batch).parts,
        settings=untracked(CONFIG.extraction.model_dump_json()),
    shell:
        "{params.run} --log {log:q} --gpus {resources.gpu} --questions {input.questions:q}"
        " --model {input.model:q} --role_set {params.role_set:q} --layers {params.layers}"
        " --readouts {params.readouts} --part {wildcards.part} --parts {params.parts}"
        " --fingerprint {wildcards.fingerprint} --settings {params.settings:q} --out {output:q}"


rule answers:
    input:
        of_study(PLAN.exported),
    output:
        "results/{study}/answers/{role}.parquet",
    log:
        "logs/studies/{study}/answers/{role}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("activations.formats:join_parts"),
        file=lambda wildcards: str(answers_path(Path(), known_role(wildcards))),
    shell:
        "{params.run} --log {log:q} --folders {input:q} --file {params.file:q} --out {output:q}"


rule activations:
    input:
        exports=lambda wildcards: PLAN.exported(PLAN.studies[wildcards.study], int(wildcards.layer)),
        answers=rules.answers.output,
    output:
        "results/{study}/activations/{role}/layer{layer}.parquet",
    log:
        "logs/studies/{study}/activations/{role}/layer{layer}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("activations.formats:join_parts"),
        file=lambda wildcards: str(
            layer_path(
                Path(PLAN.studies[wildcards.study].readout), wildcards.role, wildcards.layer
            )
        ),
    shell:
        "{params.run} --log {log:q} --folders {input.exports:q} --file {params.file:q}"
        " --out {output:q}"
