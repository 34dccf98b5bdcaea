# The causal test: steered forward passes, then their tables and figure.

from roleprobe.causal.settings import OUTCOMES_FILE


rule intervene:
    input:
        states=every(ACTIVATIONS),
        record=rules.study_record.output,
        forced="results/{study}/answers/forced_answer.parquet",
        verdict=[] if CONFIG.causal.layers else "results/{study}/tables/verdict.csv",
        rows=rules.folds.output,
        model=of_study(lambda study: Path(PLAN.exported(study)[0]).with_name("model.json")),
        receipt=receipt("intervene"),
    output:
        f"results/{{study}}/{OUTCOMES_FILE}",
    log:
        "logs/studies/{study}/intervene.log",
    benchmark:
        "logs/studies/{study}/intervene.tsv"
    wildcard_constraints:
        study=any_of(path for path, study in PLAN.studies.items() if study.has_causal_test),
    conda:
        ENVIRONMENT
    threads: model_threads(steered_study)
    resources:
        **model_resources(steered_study, steered_parts),
    params:
        **job("intervene", "causal.intervention:intervene"),
        **model_params(steered_study),
        settings=as_json(CONFIG.causal),
    shell:
        "{params.run} --log {log:q} {params.cards} --study results/{wildcards.study:q}"
        " --rows {input.rows:q} --model {input.model:q} --settings {params.settings:q}"
        " --extraction {params.extraction:q}"


rule causal_tables:
    input:
        outcomes=rules.intervene.output,
        receipt=receipt("causal_tables"),
    output:
        table_files("causal", "causal_doses"),
        figure_files("causal"),
    log:
        "logs/studies/{study}/causal_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("causal_tables", "causal.results:tabulate"),
        bootstrap=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --study results/{wildcards.study:q}"
        " --bootstrap {params.bootstrap:q}"
