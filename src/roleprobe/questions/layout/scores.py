"""Options that come with a score each, the right one's being the highest."""

import math
from typing import Any

from roleprobe.questions.layout.cells import CellError, text_of
from roleprobe.questions.layout.literals import unpacked


def scores_in(cell: Any) -> dict[str, float] | None:
    """From `{"oak": 1, "elm": 0}` or `{"choices": ["oak", "elm"], "labels": [1, 0]}`."""
    cell = unpacked(cell)
    if isinstance(cell, list) and all(isinstance(pair, tuple) for pair in cell):
        cell = dict(cell)  # Parquet's map type
    if not isinstance(cell, dict):
        return None
    # A Parquet struct has every row's options, with null for those of the other rows.
    pairs = [(option, score) for option, score in cell.items() if score is not None]
    texts, values = cell.get("choices"), cell.get("labels")
    if isinstance(texts, list) and isinstance(values, list):
        pairs = list(zip(texts, values, strict=True)) if len(texts) == len(values) else []
    scores: dict[str, float] = {}
    for option, value in pairs:
        if (score := as_score(value)) is None or isinstance(option, list | dict):
            return None
        scores[str(option)] = max(score, scores.get(str(option), score))
    return scores or None


def best_first(cell: Any, column: str) -> tuple[str, ...]:
    scores = scores_in(cell)
    if scores is None:
        raise CellError(
            f'{column!r} does not give each option a score, as in {{"oak": 1, "elm": 0}}'
        )
    ranked = sorted(scores, key=lambda option: -scores[option])
    if (best := list(scores.values()).count(scores[ranked[0]])) > 1:
        raise CellError(f"{best} options in {column!r} have the best score. Keep one right option")
    return tuple(filter(None, (text_of(option, column) for option in ranked)))


def option_scores(cell: Any) -> list[float] | None:
    """A model's score for each option, alone or as lm-evaluation-harness's (score, is_greedy)."""
    if not isinstance(cell := unpacked(cell), list) or len(cell) < 2:
        return None
    scores = []
    for item in cell:
        while isinstance(item, list) and item:
            item = item[0]
        if (score := as_score(item)) is None:
            return None
        scores.append(score)
    return scores


def as_score(value: Any) -> float | None:
    try:
        score = float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except (TypeError, ValueError, OverflowError):
        return None
    return None if math.isnan(score) else score
