# Figures, provenance, the summary and the report of one study.

FIGURES = ["main", "transfer_matrix", "layersweep", "cosine", "controls"]
STUDY_FILES = [
    *expand("tables/{name}.csv", name=[*MERGED_TABLES, "layer_transfer", "risk_coverage"]),
    *expand("figures/figure_{name}.{kind}", name=[*FIGURES, "risk_coverage"], kind=["png", "pdf"]),
    *("scores.parquet", "controls/scores.parquet", "monitor"),
    *("provenance.json", "summary.md", "report.html"),
]
QUESTIONS = of_study(lambda study: f"work/questions/{study.dataset.settings.name}.parquet")
TITLE = of_study(lambda study: study.title)


rule figures:
    input:
        rules.tables.output,
    output:
        figure_files(FIGURES),
    log:
        "logs/studies/{study}/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("figures.study:draw_figures"),
        tables=subpath(input[0], parent=True),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --tables {params.tables:q} --out {params.folder:q}"


rule risk_figure:
    input:
        rules.monitor.output.risk,
    output:
        figure_files(["risk_coverage"]),
    log:
        "logs/studies/{study}/risk_figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("figures.risk_coverage:draw_risk_coverage"),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --table {input:q} --out {params.folder:q}"


rule provenance:
    input:
        questions=QUESTIONS,
        extracted=of_study(PLAN.all_exported),
        monitor=rules.monitor.output.monitor,
    output:
        "results/{study}/provenance.json",
    log:
        "logs/studies/{study}/provenance.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("report.provenance:record_study"),
        config=of_study(PLAN.describe),
        variant=of_study(lambda study: study.variant),
    shell:
        "{params.run} --log {log:q} --config {params.config:q} --variant {params.variant:q}"
        " --questions {input.questions:q} --extracted {input.extracted:q}"
        " --monitor {input.monitor:q} --out {output:q}"


rule summary:
    input:
        rules.tables.output,
        rules.provenance.output,
    output:
        "results/{study}/summary.md",
    log:
        "logs/studies/{study}/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("report.pages:write_summary"),
        title=TITLE,
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --folder {params.folder:q} --title {params.title:q}"


rule html_report:
    input:
        rules.tables.output,
        rules.layer_transfer.output,
        rules.scores.output.scores,
        rules.figures.output,
        rules.risk_figure.output,
        rules.provenance.output,
        questions=QUESTIONS,
    output:
        reported("results/{study}/report.html", "Reports", "report"),
    log:
        "logs/studies/{study}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("report.pages:write_report"),
        title=TITLE,
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --folder {params.folder:q} --title {params.title:q}"
        " --questions {input.questions:q}"
