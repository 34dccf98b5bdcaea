"""`provenance.json`: what a result was made from."""

import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PureWindowsPath
from typing import Any

from roleprobe import __version__
from roleprobe.files.json_files import read_json, write_json
from roleprobe.monitor.export import ExportedMonitor
from roleprobe.monitor.format import SavedMonitor
from roleprobe.questions.store import Item, data_hash

FORMAT_VERSION = 1
PACKAGES = (
    *("snakemake", "torch", "transformers", "tokenizers", "accelerate", "peft"),
    *("bitsandbytes", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "seaborn"),
)
OF_EXTRACTION = ("checkpoint", "role_set", "readout", "final_norm", "layers", "left_out")
# Earlier releases did not record these.
OF_ANSWERS = ("chosen_prefills", "logged_answers", "logged_reasoning", "servers")


def record_study(
    setup: Mapping[str, Any],
    record: Mapping[str, Any] | None,
    items: Sequence[Item] | None,
    monitor: ExportedMonitor | None,
    answer_monitor: SavedMonitor | None,
) -> dict[str, Any]:
    """`setup` holds the resolved `config`, and in the workflow the `variant`."""
    facts = {"format_version": FORMAT_VERSION, **setup}
    if items is not None:
        facts["data_hash"] = data_hash(items)
    if record:
        runs = record["runs"]
        facts |= {name: record[name] for name in OF_ANSWERS if name in record}
        facts |= {name: record[name] for name in OF_EXTRACTION} | {
            "model_revision": record["identity"]["weights"],
            "device": ", ".join(sorted({run["device"] for run in runs})),
            "dtype": ", ".join(sorted({run["identity"]["dtype"] for run in runs})),
            "extractions": runs,
        }
    if monitor:
        facts["monitor"] = monitor.saved.card.note
    if answer_monitor:
        facts["answer_monitor"] = answer_monitor.card.note
        facts["answer_monitor_beats_confidence"] = answer_monitor.card.beats_confidence
    return facts | {"packages": _versions()}


def write_provenance(provenance: Mapping[str, Any], path: Path) -> None:
    write_json(provenance, path)


def read_provenance(path: Path) -> dict[str, Any]:
    return read_json(path, FORMAT_VERSION)


def is_the_workflows(path: Path) -> bool:
    return "variant" in read_provenance(path)


def shared_name(name: str, weights: str | None) -> str:
    """A hub's id, which has a commit for its weights, or a folder's name without its path."""
    is_on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+ [0-9a-f]{40}", f"{name} {weights}")
    return name if is_on_hub else PureWindowsPath(name).name or "a local model"


def shared_title(title: str, provenance: Mapping[str, Any]) -> str:
    """A study that was given no title goes by its model's id, which may be a path."""
    is_id = title == provenance.get("checkpoint", {}).get("id")
    return shared_name(title, provenance["model_revision"]) if is_id else title


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "roleprobe": __version__}
    for package in PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    return versions
