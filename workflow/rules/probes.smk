# The folds, and a probe for each role, layer and fold.


rule folds:
    input:
        rows=every(ANSWERS),
        receipt=receipt("folds"),
    output:
        "work/studies/{study}/rows.parquet",
    log:
        "logs/studies/{study}/folds.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("folds", "probes.folds:split", gives="splits"),
        folding=of_study(lambda study: study.probe.folding.model_dump_json()),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --folding {params.folding:q}"


rule probe:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        receipt=receipt("probe"),
    output:
        "work/studies/{study}/fits/layer{layer}/fold{fold}.safetensors",
    log:
        "logs/studies/{study}/probe/layer{layer}/fold{fold}.log",
    group:
        "layer"
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("probe", "probes.per_layer:fit_fold", gives="fits"),
        ladder=LADDER,
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --ladder {params.ladder:q} --probing {params.probing:q} --layer {wildcards.layer}"
        " --fold {wildcards.fold}"


rule cosine:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        fits=every(rules.probe.output),
        receipt=receipt("cosine"),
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
        **job("cosine", "probes.per_layer:fit_cosine", gives="cosines"),
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --fits {input.fits:q} --probing {params.probing:q} --layer {wildcards.layer}"


rule baselines:
    input:
        splits=rules.folds.output,
        receipt=receipt("baselines"),
    output:
        "work/studies/{study}/fits/baselines.safetensors",
    log:
        "logs/studies/{study}/baselines.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("baselines", "probes.baselines:fit_baselines", gives="baseline_fits"),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q}"


rule directions:
    input:
        splits=rules.folds.output,
        fits=every(rules.probe.output),
        record=rules.study_record.output.record,
        receipt=receipt("directions"),
    output:
        "results/{study}/directions.safetensors",
    log:
        "logs/studies/{study}/directions.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("directions", "probes.directions:find_directions", gives="directions"),
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --fits {input.fits:q}"
        " --record {input.record:q} --probing {params.probing:q}"
