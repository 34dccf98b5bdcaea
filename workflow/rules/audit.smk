# The user's own probes, set beside a finished study.

from roleprobe.files.hashing import file_digest


rule audit:
    input:
        splits=rules.folds.output,
        states=every(ACTIVATIONS),
        fits=every(rules.probe.output),
        rival_fits=rules.rivals.output,
        resampled=every(rules.bootstrap.output),
        record=rules.study_record.output.record,
        receipt=receipt("audit"),
    output:
        "results/{study}/audit/scores.parquet",
        table_files("audit"),
    log:
        "logs/studies/{study}/audit.log",
    wildcard_constraints:
        study=any_of(path for path, study in PLAN.studies.items() if study.model.probes),
    conda:
        ENVIRONMENT
    resources:
        **PROBE_RESOURCES,
    params:
        **job("audit", "study.audit:audit_files", gives="audit"),
        entries=of_study(lambda study: [entry.model_dump_json() for entry in study.model.probes]),
        files=of_study(lambda study: [file_digest(Path(own.file)) for own in study.model.probes]),
        ladder=LADDER,
        resampling=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --entries {params.entries:q} --splits {input.splits:q}"
        " --states {input.states:q} --fits {input.fits:q} --rival_fits {input.rival_fits:q}"
        " --resampled {input.resampled:q} --record {input.record:q} --ladder {params.ladder:q}"
        " --resampling {params.resampling:q}"
