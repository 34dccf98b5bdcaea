# Checks the config, and names what the other rules share.

import os
import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod

from roleprobe.workflow import job_server
from roleprobe.errors import UserError
from roleprobe.workflow import locks
from roleprobe.workflow.code import LAUNCHER
from roleprobe.workflow.code import code_hash
from roleprobe.workflow.config import load_config
from roleprobe.workflow.plan import Plan
from roleprobe.workflow.reruns import Command
from roleprobe.settings import NAME_PATTERN

CONFIG_FILES = [Path(path) for path in workflow.config_settings.configfiles]
SEARCHED = [*(path.parent for path in CONFIG_FILES), Path(workflow.workdir_init)]
try:
    CONFIG = load_config(config, CONFIG_FILES)
    PLAN = Plan(CONFIG, SEARCHED, keep_going=True)
except UserError as error:
    sys.exit(f"Error: {error}")

# A cluster job inherits the run's server, but must stay within what it was allotted.
os.environ.pop(job_server.ADDRESS_VARIABLE, None)
if workflow.is_main_process and (REMARK := locks.start_run()):
    logger.warning(REMARK)

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = "../../envs/conda.yaml"


def any_of(names):
    return "|".join(map(re.escape, names)) or "none"


wildcard_constraints:
    study=any_of(PLAN.studies),
    dataset=any_of(PLAN.datasets),
    model=any_of(PLAN.models),
    prompting=NAME_PATTERN,
    role=NAME_PATTERN,
    layer=r"\d+",
    fold=r"\d+",


def untracked(value):
    """A param whose change reruns nothing: Snakemake ignores those that take `resources`."""
    return lambda wildcards, resources: value


def of_study(function):
    """A param or an input that depends on the job's study."""
    return lambda wildcards: function(PLAN.studies[wildcards.study])


def job(function, imports=(), code=None):
    """The params that call a library function, and that rerun it when its code changes.

    `imports` are the modules that it loads by name. `code` replaces the hash of all these.
    """
    modules = [function.split(":")[0], *imports]
    python = "python" if USES_CONDA else sys.executable
    return {
        "run": Command([python, *LAUNCHER, function, "--imports", *modules]),
        "code": code or " ".join(map(code_hash, modules)),
    }


def as_json(settings):
    # Through a function, so that braces in it are not taken for wildcards.
    return lambda wildcards: settings.model_dump_json()
