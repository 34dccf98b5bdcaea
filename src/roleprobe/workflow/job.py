"""Calls one library function from a rule: `MODULE:FUNCTION --log FILE --argument VALUE ...`."""

import argparse
import gc
import importlib
import json
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from roleprobe.logs import reporting
from roleprobe.study.products import PRODUCTS
from roleprobe.workflow.gpus import claim_gpus
from roleprobe.workflow.liveness import job_running
from roleprobe.workflow.receipts import write_receipts
from roleprobe.workflow.stored import is_stored, read_stored


def read_arguments(arguments: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Those that every job takes, and the function's own."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("function")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--gpu_gb", type=float, default=0)
    parser.add_argument("--imports", nargs="*", default=[])
    parser.add_argument("--outputs", nargs="*", default=[])
    parser.add_argument("--gives", default="")
    parser.add_argument("--recipe", default="")
    return parser.parse_known_args(arguments)


def main(arguments: list[str]) -> None:
    job, rest = read_arguments(arguments)
    with reporting(job.log), job_running() as process:
        # Before torch is imported: it reads the visible GPUs once.
        claim_gpus(process, job.gpus, job.gpu_gb)
        _import_quickly(job.imports)
        module, name = job.function.split(":")
        function = getattr(importlib.import_module(f"roleprobe.{module}"), name)
        made = function(**_parsed(function, rest))
        if job.gives:
            PRODUCTS[job.gives].write(made, *map(Path, job.outputs))
        write_receipts(job.recipe, job.outputs)


def _import_quickly(modules: list[str]) -> None:
    """Most jobs spend most of their time on imports."""
    # Collecting garbage among modules frees nothing, now or at exit.
    gc.disable()
    for module in modules:
        importlib.import_module(f"roleprobe.{module}")
    gc.freeze()
    gc.enable()
    if "pyarrow" in sys.modules and "pandas" not in sys.modules:
        # pyarrow imports pandas at its first array, unless that has failed once.
        sys.meta_path.insert(0, hidden := _WithoutPandas())
        sys.modules["pyarrow"].array([0])
        sys.meta_path.remove(hidden)


class _WithoutPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _parsed(function: Callable[..., Any], arguments: list[str]) -> dict[str, Any]:
    """Arguments by the function's annotations. Settings come as JSON, and products as files."""
    parser = argparse.ArgumentParser(allow_abbrev=False, argument_default=argparse.SUPPRESS)
    kinds, stored = get_type_hints(function), set()
    del kinds["return"]
    for name, kind in kinds.items():
        if is_stored(name, kind):
            stored.add(name)
            kind = list[Path]
        is_list = get_origin(kind) in (list, Collection)
        item = get_args(kind)[0] if is_list else kind
        convert = json.loads if get_origin(item) is Mapping else item
        convert = getattr(item, "model_validate_json", convert)
        parser.add_argument(f"--{name}", nargs="*" if is_list else None, type=convert)
    given = vars(parser.parse_args(arguments))
    return given | {name: read_stored(name, kinds[name], given[name]) for name in stored}
