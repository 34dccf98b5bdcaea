"""The columns that a question does not use, kept as text for the user's own analysis."""

import json
from collections.abc import Sequence
from typing import Any

from roleprobe.questions import limits
from roleprobe.questions.formats.table import Integer, Row
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank, text_of
from roleprobe.questions.question import ID_COLUMNS, id_column

LONGEST_NUMBER = 100


def kept_columns(unused: Sequence[str]) -> list[str]:
    """An id is kept wherever it stands."""
    return [
        column
        for position, column in enumerate(dict.fromkeys(unused))
        if position < limits.MAX_METADATA_COLUMNS or names.key(column) in ID_COLUMNS
    ]


def metadata_of(row: Row, columns: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
    return tuple((_bounded(column), _text(row.cells.get(column))) for column in columns)


def number_of(row: Row, id_columns: Sequence[str]) -> int | None:
    """The row's id, if that is a whole number and not its text."""
    cell = row.cells.get(id_column(c for c in id_columns if not is_blank(row.cells.get(c))) or "")
    is_number = type(cell) is int or (isinstance(cell, Integer) and len(cell) <= LONGEST_NUMBER)
    return int(str(cell)) if is_number else None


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
