"""Tells the files of versions 0.1 and 0.2, which kept no manifest, by their names and contents."""

import re
from collections.abc import Iterator
from pathlib import Path

TABLES = (
    *("causal", "causal_doses", "chosen_layers", "controls", "cosine", "diagnostics", "headline"),
    *("ladder", "layer_sweep", "layer_transfer", "learning_curve", "paper", "risk_coverage"),
    *("shortcuts", "subjects", "transfer_matrix", "verdict", "warnings"),
)
FIGURES = (
    *("causal", "controls", "cosine", "ladder", "layersweep", "main", "risk_coverage"),
    "transfer_matrix",
)
# Patterns of names, and what such a file holds.
STAMPED = {
    "provenance.json": rb'(?s)\A\{\s*"format_version".*"roleprobe":',
    "extraction.json": rb'(?s)\A\{\s*"format_version".*"role_set":',
    **{
        folder + name: sign
        for folder in ("", "monitor/", "answer_monitor/")
        for name, sign in {
            "monitor.json": rb'(?s)\A\{\s*"format_version".*"probe_sha256":',
            "probe.safetensors": rb'"roleprobe":',
            "reference.safetensors": rb'"roleprobe":',
        }.items()
    },
    "directions.safetensors": rb'"roleprobe":',
    **dict.fromkeys(
        (
            *("scores.parquet", "controls/scores.parquet", "causal/outcomes.parquet"),
            *("questions.parquet", "answers/*.parquet", "activations/*/layer*.parquet"),
        ),
        rb'roleprobe.{2,4}\{.*"format_version"',
    ),
}
# These could be anyone's, so they count only beside a file that vouches for them.
UNSTAMPED = {
    **dict.fromkeys(
        (f"tables/{name}.csv" for name in TABLES),
        rb"\A(control|detector|direction|layer|measure|shortcut|signal|step|subject|train_layer"
        rb"|train_role|training_questions|verdict|warning),",
    ),
    **dict.fromkeys(
        (f"figures/figure_{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")),
        rb"Matplotlib",
    ),
    "summary.md": rb"(?s)\A\*\*.*\|\s*\Z",
    "report.html": "· roleprobe</title>".encode(),
}
PARQUET_TAIL = 2**18


def written_without_manifest(folder: Path) -> set[str]:
    """An edit that leaves such a file's signs in place cannot be told."""
    stamped = set(_matching(folder, STAMPED))
    unstamped = set(_matching(folder, UNSTAMPED))
    if "provenance.json" in stamped:
        return stamped | unstamped
    if "causal/outcomes.parquet" in stamped:
        return stamped | {name for name in unstamped if "causal" in name}
    return stamped


def _matching(folder: Path, signs: dict[str, bytes]) -> Iterator[str]:
    for pattern, sign in signs.items():
        for path in folder.glob(pattern):
            if path.is_file() and (size := path.stat().st_size):
                with path.open("rb") as file:
                    file.seek(max(size - PARQUET_TAIL, 0) if path.suffix == ".parquet" else 0)
                    if re.search(sign, file.read()):
                        yield path.relative_to(folder).as_posix()
