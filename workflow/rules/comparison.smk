# What spans the studies of a run.

import json

CROSSINGS = PLAN.crossings()
COMPARISON_TABLES = ["headlines", "layer_sweeps", "verdicts", "dataset_transfer"]


rule probe_across_datasets:
    input:
        states=of_both(ACTIVATIONS),
        questions=of_both("work/questions/{dataset}.parquet"),
        rows=of_both(rules.folds.output),
        receipt=receipt("probe_across_datasets"),
    output:
        "work/studies/{study}/across/{dataset}.parquet",
    log:
        "logs/studies/{study}/across/{dataset}.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("probe_across_datasets", "probes.across:fit_across"),
        activations=of_both("results/{study}/activations"),
        layers=of_study(lambda study: study.model.layers),
        settings=PROBING,
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --rows {input.rows:q}"
        " --activations {params.activations:q} --layers {params.layers}"
        " --settings {params.settings:q} --out {output:q}"


rule compare:
    input:
        tables=expand(rules.tables.output, study=PLAN.studies),
        crossed=[crossing["scores"] for crossing in CROSSINGS],
        rows=[crossing["test_rows"] for crossing in CROSSINGS],
        receipt=receipt("compare"),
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
        **job("compare", "findings.comparison:compare"),
        studies=lambda wildcards: [json.dumps(study.entry) for study in PLAN.studies.values()],
        crossings=lambda wildcards: [json.dumps(crossing) for crossing in CROSSINGS],
        settings=as_json(CONFIG.bootstrap),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --studies {params.studies:q} --crossings {params.crossings:q}"
        " --settings {params.settings:q} --out {params.folder:q}"


rule comparison_figure:
    input:
        table="results/comparison/layer_sweeps.csv",
        receipt=receipt("comparison_figure"),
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
        **job("comparison_figure", "figures.comparison:draw_comparison"),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --table {input.table:q} --out {params.folder:q}"


rule index:
    input:
        tables=rules.compare.output,
        figure=rules.comparison_figure.output,
        receipt=receipt("index"),
    output:
        "results/index.html",
    log:
        "logs/comparison/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("index", "report.pages:write_index"),
        folder=subpath(input[0], parent=True),
    shell:
        "{params.run} --log {log:q} --comparison {params.folder:q} --out {output:q}"
