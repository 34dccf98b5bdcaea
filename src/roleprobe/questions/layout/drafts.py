"""A table's rows on their way to becoming questions, and what happens to the bad ones."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout.cells import CellError, text_of
from roleprobe.questions.layout.options import NO_OPTIONS, Options

log = logging.getLogger(__name__)

SAMPLE = 500
CAUSES_SHOWN = 5


@dataclass(slots=True)
class Draft:
    row: Row
    text: str = ""
    options: Options = NO_OPTIONS
    answer: int | None = None
    accepted: tuple[str, ...] = ()
    subject: str = ""
    response: str | None = None
    reply: str | None = None
    correct: bool | None = None

    def cell(self, column: str) -> Any:
        return self.row.cells.get(column)

    def text_in(self, column: str) -> str:
        return text_of(self.row.cells.get(column), column)


class Drafts:
    def __init__(self, table: Table, skip_bad_rows: bool) -> None:
        self.table = table
        self.skip_bad_rows = skip_bad_rows
        self._drafts = [Draft(row) for row in table.rows]
        self._left_out: dict[int, str] = {}

    def __iter__(self) -> Iterator[Draft]:
        return iter(self._drafts)

    def sample(self) -> list[Draft]:
        """Enough rows, from all through the file, to tell its layout by."""
        return self._drafts[:: len(self._drafts) // SAMPLE + 1]

    def each(self, step: Callable[[Draft], object]) -> None:
        faults = {}
        for index, draft in enumerate(self._drafts):
            try:
                step(draft)
            except CellError as error:
                faults[index] = str(error)
                if not self.skip_bad_rows:
                    break
        self.reject(faults)

    def reject(self, faults: Mapping[int, str]) -> None:
        """Stop at these drafts, or leave them out. `faults` has a cause for each one's index."""
        if not faults:
            return
        index, cause = next(iter(faults.items()))
        first = f"{self.table.place(self._drafts[index].row)}: {cause}."
        if not self.skip_bad_rows:
            raise UserError(f"{first} To leave such rows out, set `bad_rows: skip`.")
        if len(self._left_out) + len(faults) > len(self.table.rows) / 2:
            raise UserError(f"{first} Most rows are bad, which is too many for `bad_rows: skip`.")
        self._left_out |= {self._drafts[i].row.number: cause for i, cause in faults.items()}
        self._drafts = [draft for i, draft in enumerate(self._drafts) if i not in faults]

    def report_left_out(self) -> None:
        if numbers := sorted(self._left_out):
            unit = self.table.unit
            causes = [f"{unit.title()} {n}: {self._left_out[n]}." for n in numbers[:CAUSES_SHOWN]]
            log.warning(
                "%s: left out %d bad row(s) of %d, at %s %s. %s",
                *(self.table.name, len(numbers), len(self.table.rows), unit),
                *(", ".join(map(str, numbers)), " ".join(causes)),
            )
