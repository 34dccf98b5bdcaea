# From activations to the report: a rule for each step of roleprobe/study/steps.py.

for step in STEPS:

    rule:
        name:
            step.name
        input:
            step_inputs(step),
        output:
            step_outputs(step),
        log:
            step_log(step),
        group:
            "layer" if step.over else None
        localrule: not is_heavy(step)
        conda:
            ENVIRONMENT
        resources:
            **(PROBE_RESOURCES if is_heavy(step) else {}),
        params:
            **job("workflow.step_jobs:run_step", modules_of(step)),
            step=step.name,
            given=step_settings(step),
            work=of_study(lambda study: folders(study.path)["work"]),
            results=of_study(lambda study: folders(study.path)["results"]),
        shell:
            "{params.run} --log {log:q} --step {params.step} --work {params.work:q}"
            " --results {params.results:q} --given {params.given:q}"
