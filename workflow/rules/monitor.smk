# The two monitors that a user takes away.


rule fit_monitor:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        fits=every(rules.probe.output),
        rival_fits=rules.rivals.output,
        receipt=receipt("fit_monitor"),
    output:
        "work/studies/{study}/monitor.safetensors",
    log:
        "logs/studies/{study}/fit_monitor.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("fit_monitor", "monitor.fitting:fit_monitors", gives="fitted_monitors"),
        ladder=LADDER,
        probing=PROBING,
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q} --states {input.states:q}"
        " --fits {input.fits:q} --rival_fits {input.rival_fits:q} --ladder {params.ladder:q}"
        " --probing {params.probing:q}"


rule monitor:
    input:
        splits=rules.folds.output,
        fitted_monitors=rules.fit_monitor.output,
        record=rules.study_record.output.record,
        receipt=receipt("monitor"),
    output:
        directory("results/{study}/monitor"),
        table_files("risk_coverage"),
    log:
        "logs/studies/{study}/monitor.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("monitor", "monitor.export:export_monitor", gives="monitor"),
        monitoring=as_json(CONFIG.monitor),
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q}"
        " --fitted_monitors {input.fitted_monitors:q} --record {input.record:q}"
        " --monitoring {params.monitoring:q} --resampling {params.resampling:q}"


rule answer_monitor:
    input:
        splits=rules.folds.output,
        fitted_monitors=of_study(fitted_on_own_answers),
        record=rules.study_record.output.record,
        receipt=receipt("answer_monitor"),
    output:
        directory("results/{study}/answer_monitor"),
    log:
        "logs/studies/{study}/answer_monitor.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("answer_monitor", "monitor.export:export_answer_monitor", gives="answer_monitor"),
        monitoring=as_json(CONFIG.monitor),
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --splits {input.splits:q}"
        " --fitted_monitors {input.fitted_monitors:q} --record {input.record:q}"
        " --monitoring {params.monitoring:q} --resampling {params.resampling:q}"


rule risk_figure:
    input:
        monitor=rules.monitor.output,
        receipt=receipt("risk_figure"),
    output:
        figure_files("risk_coverage"),
    log:
        "logs/studies/{study}/risk_figure.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("risk_figure", "monitor.figure:draw_risk_coverage", gives="risk_figure"),
    shell:
        "{params.run} --log {log:q} --monitor {input.monitor:q}"
