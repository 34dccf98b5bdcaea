"""Where answers and activations lie."""

from pathlib import Path

ACTIVATIONS = "activations"
QUESTIONS = "questions.parquet"
RECORD = "extraction.json"


def answers_path(folder: Path, role: str) -> Path:
    return folder / "answers" / f"{role}.parquet"


def layer_path(folder: Path, role: str, layer: int) -> Path:
    return folder / role / f"layer{layer}.parquet"
