# What spans the studies of a run.

import json

CROSSINGS = PLAN.crossings()
COMPARISON_TABLES = ["headlines", "layer_sweeps", "verdicts", "dataset_transfer"]


rule probe_across_datasets:
    input:
        lambda wildcards: [
            path for study in both_studies(wildcards) for path in activation_files(study.path)
        ],
        questions=of_both("work/questions/{dataset}.parquet"),
        rows=of_both(ROWS),
    output:
        "work/studies/{study}/across/{dataset}.parquet",
    log:
        "logs/studies/{study}/across/{dataset}.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("probes.across:fit_across"),
        activations=of_both("results/{study}/activations"),
        layers=of_study(lambda study: study.model.layers),
        settings=of_study(lambda study: study.probe.model_dump_json()),
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --rows {input.rows:q}"
        " --activations {params.activations:q} --layers {params.layers}"
        " --settings {params.settings:q} --out {output:q}"


rule compare:
    input:
        expand(rules.tables.output, study=PLAN.studies),
        [crossing["scores"] for crossing in CROSSINGS],
        [crossing["test_rows"] for crossing in CROSSINGS],
    output:
        [
            report(
                f"results/comparison/{name}.csv",
                caption="../report/table.rst",
                category="Comparison",
                labels={"name": name},
            )
            for name in COMPARISON_TABLES
        ],
    log:
        "logs/comparison/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("findings.comparison:compare"),
        studies=lambda wildcards: [json.dumps(study.entry) for study in PLAN.studies.values()],
        crossings=lambda wildcards: [json.dumps(crossing) for crossing in CROSSINGS],
        settings=as_json(CONFIG.bootstrap),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --studies {params.studies:q} --crossings {params.crossings:q}"
        " --settings {params.settings:q} --out {params.folder:q}"


rule comparison_figure:
    input:
        "results/comparison/layer_sweeps.csv",
    output:
        report(
            "results/comparison/figure_comparison.png",
            caption="../report/comparison.rst",
            category="Comparison",
            labels={"name": "by depth"},
        ),
        "results/comparison/figure_comparison.pdf",
    log:
        "logs/comparison/figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("figures.comparison:draw_comparison"),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --table {input:q} --out {params.folder:q}"


rule index:
    input:
        rules.compare.output,
        rules.comparison_figure.output,
    output:
        "results/index.html",
    log:
        "logs/comparison/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("report.pages:write_index"),
        folder=subpath(input[0], parent=True),
    shell:
        "{params.run} --log {log:q} --comparison {params.folder:q} --out {output:q}"
