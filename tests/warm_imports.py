"""All that a run and its jobs would import or work out, done once for every fork."""

import importlib
import pkgutil

import snakemake.cli
import transformers.models.llama.modeling_llama  # noqa: F401

import roleprobe
from roleprobe.workflow.code import code_hash

for module in pkgutil.walk_packages(roleprobe.__path__, "roleprobe."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
        code_hash(module.name.removeprefix("roleprobe."))
snakemake.cli.get_argument_parser()
