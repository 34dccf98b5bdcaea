# Forward passes, and the answers and activations that they give.

from roleprobe.activations.paths import answers_path
from roleprobe.activations.paths import layer_path
from roleprobe.workflow.code import extraction_code_hash


rule open_pass:
    input:
        questions="work/questions/{dataset}.parquet",
        model="work/models/{model}.json",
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
        **job("workflow.pass_jobs:open_pass", code="none"),
        planned=lambda wildcards: PLAN.passes[pass_folder(wildcards)].model_dump_json(),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --model {input.model:q}"
        " --planned {params.planned:q} --out {params.folder:q}"


rule extract:
    input:
        PASS_FILES,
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
        **job("workflow.pass_jobs:extract_part", ["extraction.export"], extraction_code_hash()),
        **model_params(exporter),
        setup=lambda wildcards: exporter(wildcards).setup.hash,
    shell:
        "{params.run} --log {log:q} {params.cards} --setup {params.setup} --part {wildcards.part}"
        " --settings {params.extraction:q} --out {output:q}"


rule answers:
    input:
        of_study(PLAN.exported),
    output:
        "results/{study}/answers/{role}.parquet",
    log:
        "logs/studies/{study}/answers/{role}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("workflow.links:publish"),
        file=lambda wildcards: str(answers_path(Path(), known_role(wildcards))),
    shell:
        "{params.run} --log {log:q} --folders {input:q} --file {params.file:q} --out {output:q}"


rule activations:
    input:
        exports=lambda wildcards: PLAN.exported(PLAN.studies[wildcards.study], int(wildcards.layer)),
        answers=rules.answers.output,
    output:
        "results/{study}/activations/{role}/layer{layer}.parquet",
    log:
        "logs/studies/{study}/activations/{role}/layer{layer}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("workflow.links:publish"),
        file=lambda wildcards: str(
            layer_path(
                Path(PLAN.studies[wildcards.study].readout), wildcards.role, wildcards.layer
            )
        ),
    shell:
        "{params.run} --log {log:q} --folders {input.exports:q} --file {params.file:q}"
        " --out {output:q}"


rule study_record:
    input:
        questions=of_study(lambda study: f"work/questions/{study.dataset.settings.name}.parquet"),
        extracted=of_study(PLAN.all_exported),
    output:
        questions="results/{study}/questions.parquet",
        record="results/{study}/extraction.json",
    log:
        "logs/studies/{study}/record.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("activations.record:record_study"),
        checkpoint=of_study(lambda study: study.model.checkpoint.model_dump_json()),
        role_set=of_study(lambda study: study.role_set.model_dump_json()),
        readout=of_study(lambda study: study.readout),
        layers=of_study(lambda study: study.model.layers),
        folder=subpath(output[0], parent=True),
    shell:
        "{params.run} --log {log:q} --questions {input.questions:q} --extracted {input.extracted:q}"
        " --checkpoint {params.checkpoint:q} --role_set {params.role_set:q}"
        " --readout {params.readout} --layers {params.layers} --out {params.folder:q}"
