# The lists of files that rules take and give.

from dataclasses import replace

from roleprobe.prompts.ladder_names import OWN_ANSWER
from roleprobe.workflow.claims import claim_results, withdraw
from roleprobe.workflow.locks import hold_folder
from roleprobe.workflow.passes import read_pass

PASS = "extracted/{dataset}/{model}/{prompting}/{pass_name}"
PASS_FILES = [f"work/{PASS}/{name}" for name in ("pass.json", "questions.parquet", "model.json")]
ANSWERS = "results/{study}/answers/{role}.parquet"
ACTIVATIONS = "results/{study}/activations/{role}/layer{layer}.parquet"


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


def files_of(study, patterns, **place):
    """For every role, layer and fold of the study, or for those that `place` names."""
    every = {"role": study.role_set.names, "layer": study.model.layers}
    every |= {"fold": range(study.probe.all_folds)} | place
    return expand(patterns, study=study.path, **every)


def every(patterns):
    """An input: these files for all that the job's own wildcards leave open."""

    def files(wildcards):
        own = {name: value for name, value in wildcards.items() if name in ("layer", "fold")}
        return files_of(PLAN.studies[wildcards.study], patterns, **own)

    return files


def reported(path, category, name):
    """An output that `snakemake --report` shows."""
    caption = "table" if category == "Tables" else name
    labels = {"study": "{study}", "name": name}
    return report(path, caption=f"../report/{caption}.rst", category=category, labels=labels)


def table_files(*names):
    return [reported(f"results/{{study}}/tables/{name}.csv", "Tables", name) for name in names]


def figure_files(*names):
    stems = {name: f"results/{{study}}/figures/figure_{name}" for name in names}
    shown = [reported(f"{stem}.png", "Figures", name) for name, stem in stems.items()]
    return [*shown, *(f"{stem}.pdf" for stem in stems.values())]


def of_both(patterns):
    """An input: these files of the job's study, then of the same study on the other dataset."""

    def files(wildcards):
        study = PLAN.studies[wildcards.study]
        return [
            path
            for own in (study, PLAN.on_dataset(study, wildcards.dataset))
            for path in files_of(own, patterns, dataset=own.dataset.settings.name)
        ]

    return files


def pair_of(wildcards):
    """The job's study, then the same study of the other model."""
    study = PLAN.studies[wildcards.study]
    return [study, PLAN.studies[replace(study, model=PLAN.models[wildcards.model]).path]]


def of_pair(*patterns):
    return lambda wildcards: [
        path for own in pair_of(wildcards) for path in files_of(own, patterns)
    ]


def pair_names(wildcards):
    study = PLAN.studies[wildcards.study]
    return [study.dataset.settings.name, study.variant, study.model.settings.name, wildcards.model]


def server_of(wildcards):
    return exporter(wildcards).model.settings.server


def served_replies(wildcards):
    return rules.write_replies.output[0].format(**wildcards) if server_of(wildcards) else []


def causal_files(study):
    """Empty where the study has no causal test."""
    return files_of(study, rules.causal_tables.output) if study.has_causal_test else []


def fitted_on_own_answers(study):
    if reason := dict(study.role_set.left_out).get(OWN_ANSWER):
        sys.exit(f"Error: {study.title} has no answer monitor, since {reason}.")
    return files_of(study, rules.fit_monitor.output)


def answer_monitor_files(study):
    return files_of(study, rules.answer_monitor.output) if OWN_ANSWER in study.ladder else []


def audit_table(study):
    """Empty where the config has no probe for the study."""
    return files_of(study, rules.audit.output[-1:]) if study.model.probes else []


def result_files(study):
    makers = [rules.study_record, rules.directions, rules.scores, rules.tables]
    makers += [rules.layer_transfer, rules.monitor, rules.figures, rules.risk_figure]
    makers += [rules.provenance, rules.summary, rules.html_report]
    patterns = [ANSWERS, ACTIVATIONS, *(path for maker in makers for path in maker.output)]
    patterns += rules.intervene.output if study.has_causal_test else []
    patterns += rules.audit.output if study.model.probes else []
    return [*files_of(study, patterns), *answer_monitor_files(study), *causal_files(study)]


def all_results():
    compared = [*rules.compare.output, *rules.comparison_figure.output, *rules.index.output]
    return [*(path for own in PLAN.studies.values() for path in result_files(own)), *compared]


def take_folder():
    """Before the first job: no other run is at work, and no file of the user's is in the way."""
    try:
        hold_folder()
        claim_results(PLAN.studies, all_results())
    except UserError as error:
        raise WorkflowError(str(error)) from None
    optional = [*rules.intervene.output, *rules.causal_tables.output, *rules.answer_monitor.output]
    optional += rules.audit.output
    for study in PLAN.studies.values():
        withdraw(set(files_of(study, optional)) - set(result_files(study)))
