# What a step of the analysis takes and gives, as files and params.

import json

from roleprobe.activations.paths import QUESTIONS
from roleprobe.activations.paths import RECORD
from roleprobe.workflow.step_jobs import modules_of
from roleprobe.study.steps import GIVEN_BY
from roleprobe.study.steps import STEPS
from roleprobe.probes.pairs import ladder_roles

ROWS = "work/studies/{study}/rows.parquet"
# What extraction left, by the name under which a step needs it.
EXTRACTED = {
    "rows": lambda study, place: answer_files(study),
    "answers": lambda study, place: answer_files(study),
    "states": lambda study, place: activation_files(study.path, place.get("layer")),
    "record": lambda study, place: [f"results/{study.path}/{RECORD}"],
    "items": lambda study, place: [f"results/{study.path}/{QUESTIONS}"],
    "causal": lambda study, place: causal_files(study),
}
SETTINGS = {
    "folding": lambda study: study.probe.folding.model_dump(),
    "probing": lambda study: study.probe.model_dump(),
    "resampling": lambda study: CONFIG.bootstrap.model_dump(),
    "monitoring": lambda study: CONFIG.monitor.model_dump(),
    "ladder": lambda study: ladder_roles(study.role_set.names, dict(study.role_set.left_out)),
    "causal": causal_files,
    "title": lambda study: study.title,
    "setup": lambda study: {"config": json.loads(PLAN.describe(study)), "variant": study.variant},
}


def folders(path):
    return {"work": f"work/studies/{path}", "results": f"results/{path}"}


def steps_of(study):
    return [step for step in STEPS if step.applies(SETTINGS["ladder"](study))]


def result_files(study):
    steps = [step for step in steps_of(study) if step.is_result]
    return [file.format(**folders(study.path)) for step in steps for file in step.files]


def is_heavy(step):
    return bool(step.over) or "states" in step.needs


def place_of(step, wildcards):
    return {name: int(wildcards[name]) for name in step.over}


def step_inputs(step):
    def files(wildcards):
        study, place, found = PLAN.studies[wildcards.study], place_of(step, wildcards), []
        if step not in (steps := steps_of(study)):
            reason = dict(study.role_set.left_out)[step.rung]
            raise WorkflowError(f"{step.name} needs {step.rung}, which is left out: {reason}.")
        for name in step.needs:
            if (earlier := GIVEN_BY.get(name)) in steps:
                for at in earlier.places(study.model.layers, study.probe.all_folds, place):
                    found += [file.format(**folders(study.path), **at) for file in earlier.files]
            elif name in EXTRACTED:
                found += EXTRACTED[name](study, place)
        return found

    return files


def step_outputs(step):
    def output(file):
        path = file.format(**folders("{study}"), layer="{layer}", fold="{fold}")
        name, suffix = Path(path).stem.removeprefix("figure_"), Path(path).suffix
        if category := {".csv": "Tables", ".png": "Figures", ".html": "Reports"}.get(suffix):
            return reported(path, category, name)
        return path if suffix else directory(path)

    return [output(file) for file in step.files]


def step_log(step):
    place = [name for name in ("layer{layer}", "fold{fold}") if name.split("{")[0] in step.over]
    return str(Path("logs/studies/{study}", step.name, *place).with_suffix(".log"))


def step_settings(step):
    """Only what the step needs, so that no other change reruns it."""

    def settings(wildcards):
        study, given = PLAN.studies[wildcards.study], place_of(step, wildcards)
        given |= {name: SETTINGS[name](study) for name in step.needs if name in SETTINGS}
        if any(GIVEN_BY[name].rung for name in step.needs if name in GIVEN_BY):
            given["ladder"] = SETTINGS["ladder"](study)
        gathered = {o for name in step.needs if name in GIVEN_BY for o in GIVEN_BY[name].over}
        if "layer" in gathered - set(step.over):
            given["layers"] = study.model.layers
        if "fold" in gathered:
            given["folds"] = study.probe.all_folds
        if {"rows", "answers"} & set(step.needs):
            given["roles"] = study.role_set.names
        return json.dumps(given)

    return settings
