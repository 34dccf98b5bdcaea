# Forward passes, and the answers and activations that they give.

from roleprobe.workflow.code import extraction_code_hash


rule open_pass:
    input:
        questions="work/questions/{dataset}.parquet",
        model="work/models/{model}.json",
        receipt=receipt("open_pass"),
    output:
        PASS_FILES,
    log:
        f"logs/{PASS}/open.log",
    wildcard_constraints:
        # A finished pass no longer hangs on the jobs before it: it is known by its content.
        pass_name=any_of(path.name for path, found in PLAN.passes.items() if not found.questions),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("open_pass", "workflow.pass_jobs:open_pass", code="none"),
        planned=lambda wildcards: PLAN.passes[pass_folder(wildcards)].model_dump_json(),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --model {input.model:q}"
        " --planned {params.planned:q} --out {params.folder:q}"


rule extract:
    input:
        opened=PASS_FILES,
        replies=served_replies,
        receipt=receipt("extract"),
    output:
        directory(f"work/{PASS}/part{{part}}"),
    log:
        f"logs/{PASS}/part{{part}}.log",
    benchmark:
        f"logs/{PASS}/part{{part}}.tsv"
    wildcard_constraints:
        pass_name=r"pass\d+-[0-9a-f]+",
        part=r"\d+",
    conda:
        ENVIRONMENT
    threads: model_threads(exporter)
    resources:
        **model_resources(exporter, parts),
    params:
        **job("extract", "workflow.pass_jobs:extract_part", code=extraction_code_hash()),
        **model_params(exporter),
        setup=lambda wildcards: exporter(wildcards).setup.hash,
        prefills=lambda wildcards: str(exporter(wildcards).kept_prefills),
    shell:
        "{params.run} --log {log:q} {params.cards} --setup {params.setup} --part {wildcards.part}"
        " --settings {params.extraction:q} --prefills {params.prefills:q} --out {output:q}"


# A rule's outputs are fixed, so studies with other roles than the first get `answers_2` and so on.
for suffix, (roles, studies) in PLAN.by_roles().items():

    rule:
        name:
            f"answers{suffix}"
        input:
            parts=of_study(PLAN.exported),
            receipt=receipt(f"answers{suffix}"),
        output:
            expand(ANSWERS, role=roles, allow_missing=True),
        log:
            "logs/studies/{study}/answers.log",
        wildcard_constraints:
            study=any_of(studies),
        localrule: True
        conda:
            ENVIRONMENT
        params:
            **job(f"answers{suffix}", "workflow.publishing:publish_answers"),
            grader=of_study(lambda study: study.dataset.settings.grader or ""),
            grader_code=of_study(lambda study: study.dataset.grader_code),
        shell:
            "{params.run} --log {log:q} --parts {input.parts:q} --grader={params.grader:q}"
            " --out {output:q}"

    rule:
        name:
            f"activations{suffix}"
        input:
            parts=lambda wildcards: PLAN.exported(
                PLAN.studies[wildcards.study], int(wildcards.layer)
            ),
            answers=every(ANSWERS),
            receipt=receipt(f"activations{suffix}"),
        output:
            expand(ACTIVATIONS, role=roles, allow_missing=True),
        log:
            "logs/studies/{study}/activations/layer{layer}.log",
        wildcard_constraints:
            study=any_of(studies),
        localrule: True
        conda:
            ENVIRONMENT
        params:
            **job(f"activations{suffix}", "workflow.publishing:publish_activations"),
            readout=of_study(lambda study: study.readout),
        shell:
            "{params.run} --log {log:q} --parts {input.parts:q} --answers {input.answers:q}"
            " --readout {params.readout} --out {output:q}"


rule study_record:
    input:
        questions=of_study(lambda study: f"work/questions/{study.dataset.settings.name}.parquet"),
        extracted=of_study(PLAN.all_exported),
        receipt=receipt("study_record"),
    output:
        questions="results/{study}/questions.parquet",
        record="results/{study}/extraction.json",
    log:
        "logs/studies/{study}/record.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("study_record", "activations.record:record_study"),
        checkpoint=of_study(lambda study: study.model.checkpoint.model_dump_json()),
        role_set=of_study(lambda study: study.role_set.model_dump_json()),
        readout=of_study(lambda study: study.readout),
        layers=of_study(lambda study: study.model.layers),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --extracted {input.extracted:q}"
        " --checkpoint {params.checkpoint:q} --role_set {params.role_set:q}"
        " --readout {params.readout} --layers {params.layers} --out {params.folder:q}"
