"""Copies a finished study's scores, tables, figures and provenance, and none of its questions."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd

from roleprobe import Results, UserError
from roleprobe.files.ownership import replacing
from roleprobe.logs import reporting
from roleprobe.report.provenance import write_provenance
from roleprobe.study.folder import PROVENANCE, copy_files, is_of_a_study, stored_results

COPIED = (
    *(
        "scores.parquet",
        "controls/scores.parquet",
        "controls/rows.parquet",
        "causal/outcomes.parquet",
    ),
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
    names = [name for name in stored_results(study) if any(map(Path(name).match, COPIED))]
    with replacing(destination, [*names, PROVENANCE], is_of_a_study) as staged:
        copy_files(study, names, staged)
        write_provenance(public(results.provenance), staged / PROVENANCE)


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
