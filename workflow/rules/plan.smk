# Checks the config, and names what the other rules share.

import re
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from roleprobe.errors import UserError
from roleprobe.planning import liveness
from roleprobe.planning.code import PACKAGE, code_hash
from roleprobe.planning.config import load_config
from roleprobe.planning.plan import Plan
from roleprobe.settings import NAME_PATTERN

CONFIG_FILES = [Path(path) for path in workflow.config_settings.configfiles]
try:
    CONFIG = load_config(config, CONFIG_FILES)
    PLAN = Plan(CONFIG, [*(path.parent for path in CONFIG_FILES), Path(workflow.workdir_init)])
    if workflow.is_main_process:
        liveness.start_run()
except UserError as error:
    sys.exit(f"Error: {error}")

RECORDS = liveness.records_marker()
if workflow.dag_settings:
    # What a killed job left is simply made again.
    workflow.dag_settings.force_incomplete = True

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = "../../envs/conda.yaml"


wildcard_constraints:
    study="|".join(map(re.escape, PLAN.studies)),
    dataset="|".join(map(re.escape, PLAN.datasets)),
    model="|".join(map(re.escape, PLAN.models)),
    role=NAME_PATTERN,
    layer=r"\d+",
    fold=r"\d+",


def untracked(value):
    """A param whose change reruns nothing: Snakemake ignores those that take `resources`."""
    return lambda wildcards, resources: value


def of_study(function):
    """A param or an input that depends on the job's study."""
    return lambda wildcards: function(PLAN.studies[wildcards.study])


def job(function):
    """The params that call a library function, and that rerun it when its code changes."""
    launcher = ["python" if USES_CONDA else sys.executable, "-P", str(PACKAGE / "launch.py")]
    return {
        "run": untracked(shlex.join([*launcher, function])),
        "code": code_hash(function.split(":")[0]),
    }


def as_json(settings):
    # Through a function, so that braces in it are not taken for wildcards.
    return lambda wildcards: settings.model_dump_json()
