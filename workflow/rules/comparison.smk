# What spans the studies of a run.

import json

CROSSINGS = PLAN.crossings()
COMPARISON_TABLES = ["headlines", "layer_sweeps", "verdicts", "dataset_transfer", "peers"]
COMPARISON_FIGURES = {"studies": "three answers", "comparison": "by depth"}
ENTRIES = lambda wildcards: [json.dumps(study.entry) for study in PLAN.studies.values()]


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


rule against_peer:
    input:
        extracted=of_pair(ACTIVATIONS, ANSWERS, rules.study_record.output.record),
        receipt=receipt("against_peer"),
    output:
        "work/studies/{study}/peers/{model}.csv",
    log:
        "logs/studies/{study}/peers/{model}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: max(
            study.needs.probe_mb(attempt) for study in pair_of(wildcards)
        ),
        runtime=lambda wildcards, attempt: sum(
            study.needs.probe_minutes(attempt) for study in pair_of(wildcards)
        ),
    params:
        **job("against_peer", "findings.peers:write_against_peer"),
        names=pair_names,
        studies=of_pair("results/{study}"),
        probing=PROBING,
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --names {params.names:q} --studies {params.studies:q}"
        " --probing {params.probing:q} --resampling {params.resampling:q} --out {output:q}"


rule compare:
    input:
        tables=expand(rules.tables.output, study=PLAN.studies),
        crossed=[crossing["scores"] for crossing in CROSSINGS],
        rows=[crossing["test_rows"] for crossing in CROSSINGS],
        pairs=[
            f"work/studies/{study.path}/peers/{peer}.csv"
            for study in PLAN.studies.values()
            for peer in PLAN.models
            if peer != study.model.settings.name
        ],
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
        studies=ENTRIES,
        crossings=lambda wildcards: [json.dumps(crossing) for crossing in CROSSINGS],
        settings=as_json(CONFIG.bootstrap),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --studies {params.studies:q} --crossings {params.crossings:q}"
        " --pairs {input.pairs:q} --settings {params.settings:q} --out {params.folder:q}"


rule comparison_figure:
    input:
        tables=expand("results/comparison/{name}.csv", name=["verdicts", "layer_sweeps"]),
        receipt=receipt("comparison_figure"),
    output:
        [
            report(
                f"results/comparison/figure_{name}.png",
                caption=f"../report/{name}.rst",
                category="Comparison",
                labels={"name": label},
            )
            for name, label in COMPARISON_FIGURES.items()
        ],
        expand("results/comparison/figure_{name}.pdf", name=COMPARISON_FIGURES),
    log:
        "logs/comparison/figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("comparison_figure", "figures.comparison:draw_comparison", gives="figures"),
    shell:
        "{params.run} --log {log:q} --tables {input.tables:q}"


rule index:
    input:
        of_studies=expand(rules.tables.output, study=PLAN.studies),
        tables=rules.compare.output,
        figures=rules.comparison_figure.output,
        receipt=receipt("index"),
    output:
        "results/index.html",
    log:
        "logs/comparison/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("index", "report.index:write_index"),
        studies=ENTRIES,
    shell:
        "{params.run} --log {log:q} --studies {params.studies:q} --tables {input.tables:q}"
        " --figures {input.figures:q} --out {output:q}"
