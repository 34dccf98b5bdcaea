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


rule basis:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        receipt=receipt("basis"),
    output:
        "work/studies/{study}/bases/layer{layer}.safetensors",
    log:
        "logs/studies/{study}/basis/layer{layer}.log",
    group:
        "layer"
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("basis", "probes.per_layer:fit_bases", gives="bases"),
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --probing {params.probing:q} --layer {wildcards.layer}"


rule probe:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        bases=rules.basis.output,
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
        " --bases {input.bases:q} --ladder {params.ladder:q} --probing {params.probing:q}"
        " --layer {wildcards.layer} --fold {wildcards.fold}"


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


rule rivals:
    input:
        splits=rules.folds.output,
        questions=rules.study_record.output.questions,
        answers=every(ANSWERS),
        receipt=receipt("rivals"),
    output:
        "work/studies/{study}/fits/rivals.safetensors",
    log:
        "logs/studies/{study}/rivals.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("rivals", "probes.rival_fits:fit_rivals", gives="rival_fits"),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --items {input.questions:q}"
        " --answers {input.answers:q}"


rule controls:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        bases=every(rules.basis.output),
        fits=every(rules.probe.output),
        rival_fits=rules.rivals.output,
        receipt=receipt("controls"),
    output:
        "work/studies/{study}/fits/controls.safetensors",
    log:
        "logs/studies/{study}/controls.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("controls", "probes.controls:fit_controls", gives="control_fits"),
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --bases {input.bases:q} --fits {input.fits:q} --rival_fits {input.rival_fits:q}"
        " --probing {params.probing:q}"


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
