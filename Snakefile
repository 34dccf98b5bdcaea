import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# A checkout runs its own library, installed or not.
CHECKOUT = Path(str(workflow.current_basedir), "src")
if (CHECKOUT / "roleprobe").is_dir():
    sys.path.insert(0, str(CHECKOUT))


report: "workflow/report/workflow.rst"


include: "workflow/rules/plan.smk"
include: "workflow/rules/jobs.smk"
include: "workflow/rules/files.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/replies.smk"
include: "workflow/rules/extraction.smk"
include: "workflow/rules/probes.smk"
include: "workflow/rules/findings.smk"
include: "workflow/rules/audit.smk"
include: "workflow/rules/monitor.smk"
include: "workflow/rules/causal.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/comparison.smk"


rule all:
    default_target: True
    input:
        all_results(),
        left_out,


onstart:
    take_folder()
    if not USES_CONDA:
        job_server.start()


onsuccess:
    pages = [f"results/{study}/report.html" for study in PLAN.studies]
    page = pages[0] if len(pages) == 1 else "results/index.html"
    # A partial run may leave the report as it was.
    if page in current_outputs():
        print(f"The report is {page}", file=sys.stderr)
