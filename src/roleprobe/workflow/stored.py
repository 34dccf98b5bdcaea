"""Turns a rule's input files into the objects that the library's functions take."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, get_args, get_origin

from roleprobe.study.products import PRODUCTS, named

# What the jobs that load the model left in the study's folder, by the function that reads it.
EXTRACTED = {
    "rows": "activations.reading:read_rows",
    "answers": "files.parquet:read_parquet",
    "states": "probes.states:States",
    "record": "activations.record:read_record",
    "items": "questions.store:read_items",
    "causal": "files.rendered:read_files",
}


def is_stored(name: str, kind: Any) -> bool:
    return (name in PRODUCTS or name in EXTRACTED) and kind not in (Path, list[Path])


def modules_of(names: Iterable[str]) -> list[str]:
    """Those that read and write these, so that an edit to one of them reruns the job."""
    modules = {PRODUCTS[name].module for name in names if name in PRODUCTS}
    return sorted(modules | {EXTRACTED[name].split(":")[0] for name in names if name in EXTRACTED})


def read_stored(name: str, kind: Any, paths: list[Path]) -> Any:
    """`kind` is the argument's annotation, which says whether it is by layer."""
    if get_origin(kind) is Mapping and get_args(kind)[0] is int:
        layers = groupby(paths, _layer_of)
        return {layer: read_stored(name, get_args(kind)[1], [*own]) for layer, own in layers}
    if name == "fits":
        return [PRODUCTS[name].read(fold) for fold in paths]
    if name in PRODUCTS:
        return PRODUCTS[name].read(*paths) if paths else None
    read: Any = named(EXTRACTED[name])
    if name in ("rows", "answers"):
        return {path.stem: read(path) for path in paths}
    if name == "states":
        return read.in_folder(paths[0].parents[1])
    return read(paths[0].parent) if name == "record" else read(*paths)


def _layer_of(path: Path) -> int:
    name = path.stem if path.stem.startswith("layer") else path.parent.name
    return int(name.removeprefix("layer"))
