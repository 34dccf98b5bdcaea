# Questions and models. These may download, so they stay on the submitting host.


rule questions:
    input:
        RECORDS,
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
        **job("questions.jobs:prepare_questions"),
        dataset=lambda wildcards: PLAN.datasets[wildcards.dataset].settings.model_dump_json(),
        content=lambda wildcards: PLAN.datasets[wildcards.dataset].signature,
    shell:
        "{params.run} --log {log:q} --dataset {params.dataset:q} --out {output:q}"


rule fetch_model:
    input:
        RECORDS,
    output:
        "work/models/{model}.json",
    log:
        "logs/models/{model}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("models.files:fetch_model"),
        checkpoint=lambda wildcards: PLAN.models[wildcards.model].checkpoint.model_dump_json(),
        files=lambda wildcards: PLAN.models[wildcards.model].stamp,
        cache=untracked(str(CONFIG.extraction.cache)),
    shell:
        "{params.run} --log {log:q} --checkpoint {params.checkpoint:q} --cache {params.cache:q}"
        " --out {output:q}"
