"""Which files of a hub dataset make up a configuration and a split."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fsspec.utils import glob_translate

from roleprobe.errors import UserError
from roleprobe.questions.formats.files import SUFFIXES, format_suffix
from roleprobe.questions.layout.names import as_list
from roleprobe.questions.settings import Source

SPLIT_IN_PATH = re.compile(r"(?<![a-z])(train|test|validation|valid|val|dev)(?![a-z])")
SHARD = re.compile(r"(.+?)-\d{5}-of-\d{5}")
Catalogue = dict[str, dict[str, list[str]]]
"""Files by configuration and split."""


class Split(NamedTuple):
    name: str
    files: list[str]
    others: list[str]
    """The names of the configuration's other splits."""


def split_files(source: Source, files: list[str], card_configs: Any) -> Split:
    readable = sorted(
        file
        for file in files
        if format_suffix(Path(file)) in SUFFIXES and not file.startswith((".", "dataset_info"))
    )
    catalogue = _from_card(card_configs, readable) or _from_paths(readable)
    if not catalogue:
        raise UserError(
            f"The dataset {source.source} has no {', '.join(SUFFIXES)} file, and loading scripts "
            "are never run. Try `revision: refs/convert/parquet`, the hub's own conversion."
        )
    splits = catalogue[_pick(source, "config", list(catalogue), usual="default")]
    name = _pick(source, "split", list(splits), usual="test")
    return Split(name, splits.pop(name), sorted(splits))


def _pick(source: Source, key: str, available: list[str], usual: str) -> str:
    wanted = getattr(source, key) or (available[0] if len(available) == 1 else usual)
    if wanted not in available:
        problem = f"has no {key} {wanted!r}" if getattr(source, key) else f"has several {key}s"
        raise UserError(
            f"The dataset {source.source} {problem}. "
            f"Set `{key}` to one of: {', '.join(sorted(available)[:100])}."
        )
    return wanted


def _from_card(configs: Any, files: list[str]) -> Catalogue:
    """The `configs` entry of a dataset card maps splits to path patterns."""
    catalogue: Catalogue = defaultdict(dict)
    for config in as_list(configs):
        if not isinstance(config, dict):
            continue
        name = str(config.get("config_name", "default"))
        folder = f"{config['data_dir']}/" if config.get("data_dir") else ""
        if "data_files" not in config:
            inside = _from_paths([file for file in files if file.startswith(folder)])
            if len(inside) == 1:
                catalogue[name] = inside.popitem()[1]
        for entry in as_list(config.get("data_files")):
            entry = entry if isinstance(entry, dict) else {"split": "train", "path": entry}
            paths = (f"{folder}{path}".removeprefix("./") for path in as_list(entry.get("path")))
            patterns = [glob_translate(path) for path in paths]
            if found := [file for file in files if any(re.match(p, file) for p in patterns)]:
                catalogue[name].setdefault(str(entry.get("split")), []).extend(found)
    return dict(catalogue)


def _from_paths(files: list[str]) -> Catalogue:
    """`config/split-00000-of-00001.parquet`, `config/split/0.parquet` or `my_split.csv`."""
    catalogue: Catalogue = defaultdict(lambda: defaultdict(list))
    for file in files:
        path = PurePosixPath(file)
        folders = [name for name in path.parts[:-1] if not SPLIT_IN_PATH.fullmatch(name)]
        config = "/".join(name for name in folders if name != "data") or "default"
        named = SHARD.match(path.name) or SPLIT_IN_PATH.search(file.lower())
        catalogue[config][named[1] if named else "train"].append(file)
    # Some datasets hold each split in several formats.
    return {
        config: {split: _in_one_format(found) for split, found in splits.items()}
        for config, splits in catalogue.items()
    }


def _in_one_format(files: list[str]) -> list[str]:
    suffixes = {format_suffix(Path(file)) for file in files}
    chosen = ".parquet" if ".parquet" in suffixes else min(suffixes, key=SUFFIXES.index)
    return [file for file in files if format_suffix(Path(file)) == chosen]
