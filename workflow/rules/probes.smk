# Folds, then probes and their bootstrap: a job for each layer and fold.

ROWS = "work/studies/{study}/rows.parquet"
PROBE = of_study(lambda study: study.probe.model_dump_json())
LAYERS = of_study(lambda study: study.model.layers)
ACTIVATIONS = of_study(lambda study: f"results/{study.path}/activations")


rule folds:
    input:
        of_study(answer_files),
    output:
        ROWS,
    log:
        "logs/studies/{study}/rows.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("probes.folds:split"),
        roles=of_study(lambda study: study.role_set.names),
        folds=of_study(lambda study: study.probe.folds),
        seed=of_study(lambda study: study.probe.seed),
    shell:
        "{params.run} --log {log:q} --tables {input:q} --roles {params.roles:q}"
        " --folds {params.folds} --seed {params.seed} --out {output:q}"


rule probe:
    input:
        layer_activations,
        rows=ROWS,
    output:
        "work/studies/{study}/fits/layer{layer}/fold{fold}.safetensors",
    log:
        "logs/studies/{study}/fits/layer{layer}/fold{fold}.log",
    group:
        "layer"
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("probes.jobs:fit_fold"),
        activations=ACTIVATIONS,
        settings=PROBE,
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --activations {params.activations:q}"
        " --layer {wildcards.layer} --fold {wildcards.fold} --settings {params.settings:q}"
        " --out {output:q}"


rule cosine:
    input:
        layer_activations,
        rows=ROWS,
        fits=layer_fits,
    output:
        "work/studies/{study}/cosine/layer{layer}.safetensors",
    log:
        "logs/studies/{study}/cosine/layer{layer}.log",
    group:
        "layer"
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("probes.jobs:fit_cosine"),
        activations=ACTIVATIONS,
        settings=PROBE,
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --activations {params.activations:q}"
        " --fits {input.fits:q} --layer {wildcards.layer} --settings {params.settings:q}"
        " --out {output:q}"


rule baselines:
    input:
        ROWS,
    output:
        "work/studies/{study}/fits/baselines.safetensors",
    log:
        "logs/studies/{study}/fits/baselines.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("probes.baselines:fit_baselines"),
    shell:
        "{params.run} --log {log:q} --rows {input:q} --out {output:q}"


rule bootstrap:
    input:
        rows=ROWS,
        fits=layer_fits,
    output:
        "work/studies/{study}/bootstrap/layer{layer}.safetensors",
    log:
        "logs/studies/{study}/bootstrap/layer{layer}.log",
    group:
        "layer"
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("statistics.bootstrap:bootstrap"),
        settings=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --fits {input.fits:q}"
        " --settings {params.settings:q} --out {output:q}"


rule bootstrap_baselines:
    input:
        rows=ROWS,
        fits=rules.baselines.output,
    output:
        "work/studies/{study}/bootstrap/baselines.safetensors",
    log:
        "logs/studies/{study}/bootstrap/baselines.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("statistics.bootstrap:bootstrap"),
        settings=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --fits {input.fits:q}"
        " --settings {params.settings:q} --out {output:q}"
