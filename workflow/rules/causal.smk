# The causal test: steered forward passes, then their tables and figure.

from roleprobe.causal.settings import OUTCOMES_FILE


rule intervene:
    input:
        lambda wildcards: activation_files(wildcards.study),
        rules.study_record.output,
        "results/{study}/answers/forced_answer.parquet",
        [] if CONFIG.causal.layers else "results/{study}/tables/verdict.csv",
        rows="work/studies/{study}/rows.parquet",
        model=of_study(lambda study: Path(PLAN.exported(study)[0]).with_name("model.json")),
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
        **job("causal.intervention:intervene"),
        **model_params(steered_study),
        settings=as_json(CONFIG.causal),
    shell:
        "{params.run} --log {log:q} {params.cards} --study results/{wildcards.study:q}"
        " --rows {input.rows:q} --model {input.model:q} --settings {params.settings:q}"
        " --extraction {params.extraction:q}"


rule causal_tables:
    input:
        rules.intervene.output,
    output:
        reported("results/{study}/tables/causal.csv", "Tables", "causal"),
        reported("results/{study}/tables/causal_doses.csv", "Tables", "causal_doses"),
        reported("results/{study}/figures/figure_causal.png", "Figures", "causal"),
        "results/{study}/figures/figure_causal.pdf",
    log:
        "logs/studies/{study}/causal_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("causal.results:tabulate"),
        bootstrap=as_json(CONFIG.bootstrap),
    shell:
        "{params.run} --log {log:q} --study results/{wildcards.study:q}"
        " --bootstrap {params.bootstrap:q}"
