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
include: "workflow/rules/files.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/extraction.smk"
include: "workflow/rules/probes.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/monitor.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/comparison.smk"


rule all:
    default_target: True
    input:
        expand("results/{study}/{file}", study=PLAN.studies, file=STUDY_FILES),
        [path for study in PLAN.studies for path in activation_files(study)],
        "results/index.html",


onsuccess:
    # A partial run may leave the report as it was.
    asked = workflow.dag_settings
    if not (asked.targets or asked.until or asked.omit_from):
        first, *others = PLAN.studies
        page = "index.html" if others else f"{first}/report.html"
        print(f"The report is results/{page}", file=sys.stderr)
