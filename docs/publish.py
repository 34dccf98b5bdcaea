"""Copies a finished study's scores, tables, figures and provenance, and none of its questions."""

import shutil
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd

from roleprobe import Results, UserError
from roleprobe.logs import reporting
from roleprobe.report.provenance import write_provenance

COPIED = (
    *("scores.parquet", "controls/scores.parquet", "causal/outcomes.parquet"),
    *("tables/*.csv", "figures/figure_*", "summary.md"),
)
PATH_KEYS = ("id", "adapter", "source", "grader")


def publish(study: Path, destination: Path) -> None:
    """Replaces the study that `destination` holds, and leaves its other files alone."""
    results = Results.open(study)
    if (destination / "activations").exists() or destination.resolve() == study.resolve():
        raise UserError(f"{destination} is a study's own folder. Publish to another.")
    candidates = pd.Series(results.scores["candidate"].dropna().unique(), dtype="str")
    if not candidates.str.fullmatch("[A-Z]").all():
        raise UserError(f"The scores in {study} quote open answers, so they cannot be published.")
    provenance = public(results.provenance)
    for pattern in COPIED:
        for old in destination.glob(pattern):
            old.unlink()
        for path in study.glob(pattern):
            copy = destination / path.relative_to(study)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    write_provenance(provenance, destination / "provenance.json")


def public(value: Any, key: str = "") -> Any:
    """Without few-shot examples, which are questions, or the folders of the machine that ran."""
    if isinstance(value, dict):
        return {name: public(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [public(inner, key) for inner in value]
    if isinstance(value, str) and key == "examples":
        return "(left out)"
    if isinstance(value, str) and key in PATH_KEYS and value.startswith(("/", "~", "..")):
        return f".../{Path(value).name}"
    return value


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="Such as results/facts/smollm2-1.7b.")
    parser.add_argument("destination", type=Path, help="Such as results/published/facts.")
    with reporting():
        publish(**vars(parser.parse_args()))
