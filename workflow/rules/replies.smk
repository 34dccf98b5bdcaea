# A server writes the replies. No GPU is held meanwhile, and the server may stop before the reading.

from roleprobe.workflow.code import extraction_code_hash


rule write_replies:
    input:
        opened=PASS_FILES,
        receipt=receipt("write_replies"),
    output:
        f"work/{PASS}/replies.json",
    log:
        f"logs/{PASS}/replies.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **job("write_replies", "workflow.pass_jobs:write_pass_replies", code=extraction_code_hash()),
        setup=lambda wildcards: exporter(wildcards).setup.hash,
        # It takes `resources`, so a server at another address reruns nothing.
        server=lambda wildcards, resources: server_of(wildcards).model_dump_json(),
        extraction=untracked(CONFIG.extraction.model_dump_json()),
    shell:
        "{params.run} --log {log:q} --setup {params.setup} --server {params.server:q}"
        " --settings {params.extraction:q} --out {output:q}"


rule replies:
    input:
        [
            folder / "replies.json"
            for folder, found in PLAN.passes.items()
            if found.setup.served_as is not None
        ],
    localrule: True
