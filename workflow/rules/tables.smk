# The scores and tables of one study.

MERGED_TABLES = [
    *("headline", "layer_sweep", "transfer_matrix", "cosine", "subjects", "diagnostics"),
    *("verdict", "controls", "learning_curve", "chosen_layers", "warnings"),
]


rule scores:
    input:
        rows=ROWS,
        fits=of_study(fit_files),
        baselines=rules.baselines.output,
    output:
        scores="results/{study}/scores.parquet",
        controls="results/{study}/controls/scores.parquet",
    log:
        "logs/studies/{study}/scores.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("tables.scores:write_scores"),
        layers=LAYERS,
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --fits {input.fits:q}"
        " --baselines {input.baselines:q} --layers {params.layers} --out {output.scores:q}"
        " --controls {output.controls:q}"


rule tables:
    input:
        rows=ROWS,
        answers=of_study(answer_files),
        fits=of_study(fit_files),
        resampled=by_layer("bootstrap"),
        baselines=rules.bootstrap_baselines.output,
        cosines=by_layer("cosine"),
    output:
        [reported(f"results/{{study}}/tables/{name}.csv", "Tables", name) for name in MERGED_TABLES],
    log:
        "logs/studies/{study}/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("tables.merge:merge"),
        layers=LAYERS,
        settings=as_json(CONFIG.bootstrap),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --answers {input.answers:q}"
        " --fits {input.fits:q} --resampled {input.resampled:q} --baselines {input.baselines:q}"
        " --cosines {input.cosines:q} --layers {params.layers} --settings {params.settings:q}"
        " --out {params.folder:q}"


rule layer_transfer:
    input:
        all_activations,
        rows=ROWS,
        fits=of_study(fit_files),
    output:
        reported("results/{study}/tables/layer_transfer.csv", "Tables", "layer_transfer"),
    log:
        "logs/studies/{study}/tables/layer_transfer.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("tables.layer_transfer:layer_transfer"),
        activations=ACTIVATIONS,
        layers=LAYERS,
        settings=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --activations {params.activations:q}"
        " --fits {input.fits:q} --layers {params.layers} --settings {params.settings:q}"
        " --out {output:q}"
