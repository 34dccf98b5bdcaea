# Questions and models. These may download, so they stay on the submitting host.


rule unusable:
    output:
        "work/unusable/{entry}",
    log:
        "logs/{entry}.unusable.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        message=lambda wildcards: f"Error: {PLAN.unusable[wildcards.entry]}",
    shell:
        "printf '%s\\n' {params.message:q} | tee {log:q} >&2; false"


rule questions:
    input:
        receipt=receipt("questions"),
    output:
        "work/questions/{dataset}.parquet",
    log:
        "logs/questions/{dataset}.log",
    # Every dataset is checked before the first model loads.
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("questions", "workflow.as_read:read_questions"),
        dataset=lambda wildcards: PLAN.datasets[wildcards.dataset].settings.model_dump_json(),
        signature=lambda wildcards: PLAN.datasets[wildcards.dataset].signature,
    shell:
        "{params.run} --log {log:q} --dataset {params.dataset:q} --signature {params.signature}"
        " --out {output:q}"


rule fetch_model:
    input:
        receipt=receipt("fetch_model"),
    output:
        "work/models/{model}.json",
    log:
        "logs/models/{model}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("fetch_model", "models.files:fetch_model"),
        checkpoint=lambda wildcards: PLAN.models[wildcards.model].checkpoint.model_dump_json(),
        files=lambda wildcards: PLAN.models[wildcards.model].stamp,
        cache=untracked(str(CONFIG.extraction.cache)),
    shell:
        "{params.run} --log {log:q} --checkpoint {params.checkpoint:q} --cache {params.cache:q}"
        " --out {output:q}"
