# A study's figures and pages.

from roleprobe.figures.names import FIGURES


rule figures:
    input:
        tables=rules.tables.output,
        receipt=receipt("figures"),
    output:
        figure_files(*FIGURES),
    log:
        "logs/studies/{study}/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("figures", "figures.study:draw_figures", gives="figures"),
    shell:
        "{params.run} --log {log:q} --tables {input.tables:q}"


rule provenance:
    input:
        record=rules.study_record.output.record,
        questions=rules.study_record.output.questions,
        monitor=rules.monitor.output,
        answer_monitor=of_study(answer_monitor_files),
        receipt=receipt("provenance"),
    output:
        "results/{study}/provenance.json",
    log:
        "logs/studies/{study}/provenance.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("provenance", "report.provenance:record_study", gives="provenance"),
        setup=of_study(PLAN.describe),
    shell:
        "{params.run} --log {log:q} --record {input.record:q} --items {input.questions:q}"
        " --monitor {input.monitor:q} --answer_monitor {input.answer_monitor:q}"
        " --setup {params.setup:q}"


rule summary:
    input:
        tables=rules.tables.output,
        provenance=rules.provenance.output,
        causal=of_study(causal_files),
        audit_table=of_study(audit_table),
        receipt=receipt("summary"),
    output:
        "results/{study}/summary.md",
    log:
        "logs/studies/{study}/summary.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("summary", "report.pages:summary_page", gives="summary"),
        title=of_study(lambda study: study.title),
    shell:
        "{params.run} --log {log:q} --tables {input.tables:q} {input.audit_table:q}"
        " --provenance {input.provenance:q} --causal {input.causal:q} --title {params.title:q}"


rule html_report:
    input:
        tables=rules.tables.output,
        across_layers=rules.layer_transfer.output,
        scores=rules.scores.output,
        figures=rules.figures.output,
        risk_figure=rules.risk_figure.output,
        provenance=rules.provenance.output,
        questions=rules.study_record.output.questions,
        answers=every(ANSWERS),
        causal=of_study(causal_files),
        audit_table=of_study(audit_table),
        receipt=receipt("html_report"),
    output:
        reported("results/{study}/report.html", "Reports", "report"),
        "results/{study}/errors.html",
    log:
        "logs/studies/{study}/html_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("html_report", "report.pages:report_page", gives="report"),
        title=of_study(lambda study: study.title),
    shell:
        "{params.run} --log {log:q} --tables {input.tables:q} {input.audit_table:q}"
        " --across_layers {input.across_layers:q} --scores {input.scores:q}"
        " --figures {input.figures:q} --risk_figure {input.risk_figure:q}"
        " --provenance {input.provenance:q} --items {input.questions:q} --answers {input.answers:q}"
        " --causal {input.causal:q} --title {params.title:q}"
