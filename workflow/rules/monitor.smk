# The calibrated generator-error probe.


rule fit_monitor:
    input:
        all_activations,
        rows=ROWS,
        fits=of_study(fit_files),
    output:
        "work/studies/{study}/monitor.safetensors",
    log:
        "logs/studies/{study}/fit_monitor.log",
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("monitor.fitting:fit_monitor"),
        activations=ACTIVATIONS,
        layers=LAYERS,
        settings=PROBE,
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --activations {params.activations:q}"
        " --fits {input.fits:q} --layers {params.layers} --settings {params.settings:q}"
        " --out {output:q}"


rule monitor:
    input:
        rows=ROWS,
        fitted=rules.fit_monitor.output,
        extracted=of_study(lambda study: PLAN.exported(study)[0]),
    output:
        monitor=directory("results/{study}/monitor"),
        risk="results/{study}/tables/risk_coverage.csv",
    log:
        "logs/studies/{study}/monitor.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("monitor.export:export_monitor"),
        model=of_study(lambda study: study.model.checkpoint.model_dump_json()),
        role_set=of_study(lambda study: study.role_set.model_dump_json()),
        readout=of_study(lambda study: study.readout),
        kind=of_study(lambda study: study.probe.kind),
        settings=as_json(CONFIG.monitor),
        bootstrap=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --rows {input.rows:q} --fitted {input.fitted:q}"
        " --extracted {input.extracted:q} --model {params.model:q} --role_set {params.role_set:q}"
        " --readout {params.readout} --kind {params.kind} --settings {params.settings:q}"
        " --bootstrap {params.bootstrap:q} --out {output.monitor:q} --risk {output.risk:q}"
