"""A cell's text."""

import datetime
import math
from decimal import Decimal
from typing import Any

from roleprobe.questions.formats.table import Unreadable

WITHHELD = "<unk>"


class CellError(Exception):
    """What is wrong with a cell, and the cure. The caller adds the file and the row."""


def text_of(cell: Any, column: str) -> str:
    """The text as it is in the file, but for outer whitespace and Windows line ends."""
    if isinstance(cell, str):
        if not cell.isascii():
            try:
                cell.encode()
            except UnicodeEncodeError:
                raise CellError(
                    f"{column!r} holds half a character (a lone surrogate). Remove it"
                ) from None
        return cell.replace("\r\n", "\n").strip()
    if cell is None:
        return ""
    if isinstance(cell, float):
        # pandas turns a column of integers into floats as soon as one is missing.
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    if isinstance(cell, int | Decimal | datetime.date):
        return str(cell)
    if isinstance(cell, Unreadable):
        raise CellError(f"{column!r} {cell.reason}")
    raise CellError(
        f"{column!r} holds a {type(cell).__name__} where text belongs. "
        "Mend the cell, or name another column in `columns`"
    )


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell == [] or (isinstance(cell, float) and math.isnan(cell))


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")
