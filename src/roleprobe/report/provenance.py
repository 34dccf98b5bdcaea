"""`provenance.json`: what a result was made from."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from roleprobe.atomic import write_text
from roleprobe.monitor.format import read_monitor
from roleprobe.parquet import notes_of, open_parquet

FORMAT_VERSION = 1
PACKAGES = (
    *("roleprobe", "snakemake", "torch", "transformers", "tokenizers", "accelerate", "peft"),
    *("bitsandbytes", "numpy", "scipy", "scikit-learn", "pandas", "pyarrow", "seaborn"),
)


def record_study(
    config: str, variant: str, questions: Path, extracted: list[Path], monitor: Path, out: Path
) -> None:
    """`config` is the study's resolved config, as JSON."""
    runs = [json.loads((folder / "run.json").read_bytes()) for folder in extracted]
    facts = {
        "config": json.loads(config),
        "variant": variant,
        "model_revision": runs[0]["identity"]["weights"],
        "data_hash": notes_of(open_parquet(questions).schema_arrow)["data_hash"],
        "device": ", ".join(sorted({run["device"] for run in runs})),
        "dtype": ", ".join(sorted({run["identity"]["dtype"] for run in runs})),
        "extractions": runs,
        "monitor": read_monitor(monitor)[0].note,
    }
    write_provenance(facts, out)


def write_provenance(facts: Mapping[str, Any], out: Path) -> None:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        try:
            versions[package] = version(package)
        except PackageNotFoundError:
            continue
    record = {"format_version": FORMAT_VERSION, **facts, "packages": versions}
    write_text(out, json.dumps(record, indent=2, ensure_ascii=False) + "\n")
