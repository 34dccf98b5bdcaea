# The lists of files that rules take and give.

from roleprobe.workflow.passes import read_pass

PASS = "extracted/{dataset}/{model}/{prompting}/{pass_name}"
PASS_FILES = [f"work/{PASS}/{name}" for name in ("pass.json", "questions.parquet", "model.json")]


def pass_folder(wildcards):
    return Path("work", PASS.format(**wildcards))


def exporter(wildcards):
    return PLAN.exporters[pass_folder(wildcards).parent]


def parts(wildcards):
    folder = pass_folder(wildcards)
    return (PLAN.passes.get(folder) or read_pass(folder)).parts


def left_out(wildcards):
    """Part of the default target, so that a run that left something out does not end well."""
    if PLAN.unusable and workflow.dryrun:
        sys.exit("\n".join(f"Error: {cause}" for cause in PLAN.unusable.values()))
    return expand("work/unusable/{entry}", entry=PLAN.unusable)


def known_role(wildcards):
    names = PLAN.studies[wildcards.study].role_set.names
    if wildcards.role not in names:
        raise WorkflowError(f"There is no role {wildcards.role}. The roles are {names}.")
    return wildcards.role


def activation_files(path, layer=None):
    study = PLAN.studies[path]
    layers = study.model.layers if layer is None else layer
    pattern = "results/{study}/activations/{role}/layer{layer}.parquet"
    return expand(pattern, study=path, role=study.role_set.names, layer=layers)


def answer_files(study):
    return expand(
        "results/{study}/answers/{role}.parquet", study=study.path, role=study.role_set.names
    )


def reported(path, category, name):
    """An output that `snakemake --report` shows."""
    caption = "table" if category == "Tables" else name
    labels = {"study": "{study}", "name": name}
    return report(path, caption=f"../report/{caption}.rst", category=category, labels=labels)


def both_studies(wildcards):
    study = PLAN.studies[wildcards.study]
    return [study, PLAN.on_dataset(study, wildcards.dataset)]


def of_both(pattern):
    return lambda wildcards: [
        pattern.format(study=study.path, dataset=study.dataset.settings.name)
        for study in both_studies(wildcards)
    ]


def causal_files(study):
    """Empty where the study has no causal test."""
    return expand(rules.causal_tables.output, study=study.path) if study.has_causal_test else []
