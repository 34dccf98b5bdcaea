"""Where answers and activations lie."""

from pathlib import Path

ACTIVATIONS = "activations"
QUESTIONS = "questions.parquet"
RECORD = "extraction.json"


def answers_path(folder: Path, role: str) -> Path:
    return folder / "answers" / f"{role}.parquet"


def layer_path(folder: Path, role: str, layer: int) -> Path:
    return folder / role / f"layer{layer}.parquet"


def is_of_activations(name: str) -> bool:
    """Whether a file of a study's folder is one that `Activations.save` writes."""
    return name in (QUESTIONS, RECORD) or name.startswith((f"{ACTIVATIONS}/", "answers/"))
