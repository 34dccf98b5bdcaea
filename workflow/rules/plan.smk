# Checks the config, and plans its studies.

import os
import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from roleprobe.errors import UserError
from roleprobe.settings import NAME_PATTERN
from roleprobe.workflow import job_server
from roleprobe.workflow.config import load_config
from roleprobe.workflow.locks import release_folder
from roleprobe.workflow.plan import Plan

CONFIG_FILES = [Path(path) for path in workflow.config_settings.configfiles]
SEARCHED = [*(path.parent for path in CONFIG_FILES), Path(workflow.workdir_init)]
try:
    CONFIG = load_config(config, CONFIG_FILES)
    PLAN = Plan(CONFIG, SEARCHED, keep_going=True)
except UserError as error:
    sys.exit(f"Error: {error}")

# A cluster job inherits the run's server, but must stay within what it was allotted.
os.environ.pop(job_server.ADDRESS_VARIABLE, None)
if "--unlock" in sys.argv:
    release_folder()


def any_of(names):
    return "|".join(map(re.escape, names)) or "none"


wildcard_constraints:
    study=any_of(PLAN.studies),
    dataset=any_of(PLAN.datasets),
    model=any_of(PLAN.models),
    prompting=NAME_PATTERN,
    layer=r"\d+",
    fold=r"\d+",


def of_study(function):
    """A param or an input that depends on the job's study."""
    return lambda wildcards: function(PLAN.studies[wildcards.study])


def as_json(settings):
    # Through a function, so that braces in it are not taken for wildcards.
    return lambda wildcards: settings.model_dump_json()


PROBING = of_study(lambda study: study.probe.model_dump_json())
LADDER = of_study(lambda study: study.ladder)
