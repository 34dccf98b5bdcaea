"""What every reader returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from roleprobe.errors import UserError
from roleprobe.questions import limits

T = TypeVar("T")


class Row(NamedTuple):
    number: int
    cells: dict[str, Any]


class Integer(str):
    """The text of a whole number that the file holds as a number."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell whose text cannot be known. It is a fault only in a column that is used."""

    reason: str


@dataclass(frozen=True)
class Table:
    name: str
    """The file, as messages name it."""
    columns: list[str]
    rows: list[Row]
    unit: str = "row"
    """What `Row.number` counts, from 1."""
    has_header: bool = True

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.unit} {row.number}"


def bounded_rows(rows: Iterable[T], name: str) -> list[T]:
    kept = list(islice(rows, limits.MAX_ROWS + 1))
    check_length(len(kept), name)
    return kept


def check_length(rows: int, name: str) -> None:
    if rows > limits.MAX_ROWS:
        raise UserError(f"{name} has more than {limits.MAX_ROWS:,} rows. Split it, or use a part.")


def check_width(columns: int, name: str) -> None:
    if columns > limits.MAX_COLUMNS:
        raise UserError(
            f"{name} has more than {limits.MAX_COLUMNS:,} columns. Keep the ones that are needed."
        )


def check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise UserError(
            f"{name} holds more than {limits.MAX_FILE_BYTES // 2**20} MiB. "
            "Split it into a folder of files, or keep only the columns that are needed."
        )
