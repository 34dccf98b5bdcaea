"""The columns that a question does not use, kept as text for the user's own analysis."""

import json
from collections.abc import Sequence
from typing import Any

from roleprobe.questions import limits
from roleprobe.questions.formats.table import Row
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank, text_of
from roleprobe.questions.question import ID_COLUMNS


def kept_columns(unused: Sequence[str]) -> list[str]:
    """An id is kept wherever it stands."""
    return [
        column
        for position, column in enumerate(dict.fromkeys(unused))
        if position < limits.MAX_METADATA_COLUMNS or names.key(column) in ID_COLUMNS
    ]


def metadata_of(row: Row, columns: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
    return tuple((_bounded(column), _text(row.cells.get(column))) for column in columns)


def _text(cell: Any) -> str | None:
    if is_blank(cell):
        return None
    if isinstance(cell, list | dict):
        return _bounded(json.dumps(cell, ensure_ascii=False, default=lambda _: None))
    try:
        return _bounded(text_of(cell, ""))
    except CellError:
        return None


def _bounded(text: str) -> str:
    if len(text) > limits.MAX_METADATA_CHARACTERS:
        text = text[: limits.MAX_METADATA_CHARACTERS - 1] + "…"
    return text if text.isascii() else text.encode(errors="replace").decode()
