# How a rule calls the library, and how it learns that its files are stale.

import inspect
import shlex

from snakemake.settings.types import DeploymentMethod

from roleprobe.workflow.code import LAUNCHER, code_hash
from roleprobe.workflow.receipts import NOW, PLANNED, Job, current_outputs, mark_now
from roleprobe.workflow.stored import modules_of

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = "../../envs/conda.yaml"
if workflow.is_main_process:
    mark_now()


def job(name, function, gives="", code=None):
    """The params with which the rule `name` calls a function, and reruns when its code changes.

    With `gives`, the function takes and returns objects, which are read from the inputs and
    written to the outputs as `roleprobe.study.products` says.
    """

    def modules():
        stored = [gives, *getattr(rules, name).input.keys()] if gives else []
        return [function.split(":")[0], *modules_of(stored)]

    def run(wildcards, output):
        python = "python" if USES_CONDA else sys.executable
        words = [python, *LAUNCHER, function, "--imports", *modules(), "--outputs", *output]
        return shlex.join([*words, "--gives", gives, "--recipe", planned(name, wildcards).recipe])

    return {
        "run": run,
        "function": function,
        "code": lambda wildcards: code or " ".join(map(code_hash, modules())),
    }


def receipt(name):
    """An input that is newer than a job's outputs if their receipts say that they are stale."""

    def marker(wildcards):
        found = planned(name, wildcards)
        PLANNED.update(dict.fromkeys(found.outputs, found))
        return NOW if found.is_stale() else ancient(NOW)

    return marker


def planned(name, wildcards):
    own = getattr(rules, name)
    inputs = [value for key, value in own.input.items() if key != "receipt"]
    # Like Snakemake, it ignores params that take more than the wildcards.
    params = [
        value(wildcards) if callable(value) else value
        for value in own.params
        if not callable(value) or len(inspect.signature(value).parameters) == 1
    ]
    return Job(params, paths_of(inputs, wildcards), paths_of(own.output, wildcards))


def paths_of(files, wildcards):
    if callable(files):
        return paths_of(files(wildcards), wildcards)
    if isinstance(files, (str, Path)):
        return [str(files).format(**wildcards)]
    return [path for file in files for path in paths_of(file, wildcards)]


def untracked(value):
    """A param whose change reruns nothing: Snakemake ignores those that take `resources`."""
    return lambda wildcards, resources: value
