# Intervals for each layer, and the tables that merge them.

from roleprobe.findings.names import MERGED_TABLES


rule bootstrap:
    input:
        splits=rules.folds.output,
        fits=every(rules.probe.output),
        receipt=receipt("bootstrap"),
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
        **job("bootstrap", "statistics.bootstrap:bootstrap", gives="resampled"),
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --fits {input.fits:q}"
        " --resampling {params.resampling:q}"


rule scores:
    input:
        splits=rules.folds.output,
        fits=every(rules.probe.output),
        control_fits=rules.controls.output,
        receipt=receipt("scores"),
    output:
        "results/{study}/scores.parquet",
        "results/{study}/controls/scores.parquet",
        "results/{study}/controls/rows.parquet",
    log:
        "logs/studies/{study}/scores.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("scores", "findings.scores:gather_scores", gives="scores"),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --fits {input.fits:q}"
        " --control_fits {input.control_fits:q}"


rule tables:
    input:
        splits=rules.folds.output,
        answers=every(ANSWERS),
        fits=every(rules.probe.output),
        resampled=every(rules.bootstrap.output),
        control_fits=rules.controls.output,
        cosines=every(rules.cosine.output),
        receipt=receipt("tables"),
    output:
        table_files(*MERGED_TABLES),
    log:
        "logs/studies/{study}/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("tables", "findings.merge:merge", gives="tables"),
        ladder=LADDER,
        probing=PROBING,
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --answers {input.answers:q}"
        " --fits {input.fits:q} --resampled {input.resampled:q}"
        " --control_fits {input.control_fits:q} --cosines {input.cosines:q}"
        " --ladder {params.ladder:q} --probing {params.probing:q}"
        " --resampling {params.resampling:q}"


rule layer_transfer:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        fits=every(rules.probe.output),
        receipt=receipt("layer_transfer"),
    output:
        table_files("layer_transfer"),
    log:
        "logs/studies/{study}/layer_transfer.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("layer_transfer", "findings.layer_transfer:layer_transfer", gives="across_layers"),
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --fits {input.fits:q} --resampling {params.resampling:q}"
