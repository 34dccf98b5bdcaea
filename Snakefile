import sys
from pathlib import Path

import snakemake
from snakemake.utils import min_version

min_version("9.27")
# roleprobe/workflow/reruns.py and locks.py rest on how this version works inside.
if not snakemake.__version__.startswith("9.27."):
    sys.exit(
        f"Error: roleprobe needs Snakemake 9.27, not {snakemake.__version__}. "
        "Run `pip install 'snakemake>=9.27,<9.28'`."
    )

# A checkout runs its own library, installed or not.
CHECKOUT = Path(str(workflow.current_basedir), "src")
if (CHECKOUT / "roleprobe").is_dir():
    sys.path.insert(0, str(CHECKOUT))

from roleprobe.workflow.reruns import current_outputs
from roleprobe.workflow.reruns import rerun_by_content


report: "workflow/report/workflow.rst"


include: "workflow/rules/plan.smk"
include: "workflow/rules/files.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/extraction.smk"
include: "workflow/rules/steps.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/causal.smk"
include: "workflow/rules/comparison.smk"


rule all:
    default_target: True
    input:
        [path for study in PLAN.studies.values() for path in result_files(study)],
        [path for study in PLAN.studies for path in activation_files(study)],
        expand(rules.study_record.output, study=PLAN.studies),
        [path for study in PLAN.studies.values() for path in causal_files(study)],
        "results/index.html",
        left_out,


rerun_by_content(workflow.rules)


onstart:
    if not USES_CONDA:
        job_server.start()


onsuccess:
    pages = [f"results/{study}/report.html" for study in PLAN.studies]
    page = pages[0] if len(pages) == 1 else "results/index.html"
    # A partial run may leave the report as it was.
    if page in current_outputs():
        print(f"The report is {page}", file=sys.stderr)
