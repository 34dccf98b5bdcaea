"""Find the header in rows of cells, as CSV files and spreadsheets have them."""

import logging
import re
from typing import Any, NamedTuple

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.formats.table import Row, Table, check_width
from roleprobe.questions.layout import names
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

ANSWER_MARK = re.compile(r"\(?([A-Za-z]|\d\d?)[.)]?")
MIN_HEADERLESS_WIDTH = 4


class Line(NamedTuple):
    number: int
    cells: list[Any]


def table_from_grid(lines: list[Line], name: str, source: Source, *, may_overflow: bool) -> Table:
    """`lines` has no blank rows. `may_overflow` allows notes to the right of the last column."""
    if not lines:
        raise UserError(f"{name} is empty. Export it again.")
    check_width(max(len(line.cells) for line in lines), name)
    header = None if source.header is False else find_header(lines, source)
    if header is None and not source.header:
        start = 0 if source.header is False else _headerless_start(lines)
        if start is not None:
            _report_skipped(lines[:start], name)
            is_ragged_text = not may_overflow and source.header is None
            return _headerless_table(lines[start:], name, is_ragged_text)
    if header is None:
        header = _first_full_line(lines)
    _report_skipped(lines[:header], name)

    titles = lines[header].cells
    columns = [_text(title) for title in titles]
    named_width = max((i for i, column in enumerate(columns, 1) if column), default=0)
    rows = []
    for number, cells in lines[header + 1 :]:
        if not may_overflow and len(cells) > len(titles) and any(map(_text, cells[named_width:])):
            raise UserError(
                f"{name}, row {number} has {len(cells)} cells, and the header {len(titles)}. "
                "Put quotes around cells that hold the separator, or set `separator`."
            )
        # Joining exports end to end repeats their header.
        if cells != titles:
            rows.append(Row(number, dict(zip(columns, cells, strict=False))))
    return Table(name, [column for column in columns if column], rows)


def find_header(lines: list[Line], source: Source) -> int | None:
    """The row that names the question's column. Of several, the one that names the most."""
    question_names, all_names = names.expected(source.columns)
    data_start = _headerless_start(lines)
    best, most_known = None, 0
    for index, line in enumerate(lines[: limits.MAX_ROWS_ABOVE_HEADER + 1]):
        keys = [names.key(_text(cell)[:200]) for cell in line.cells[: limits.MAX_COLUMNS]]
        is_data = data_start is not None and _ends_in_answer(line)
        if is_data and keys[0] not in question_names and "question" not in keys:
            break
        if not question_names.isdisjoint(keys):
            known = sum(key in all_names or names.option_slot(key) is not None for key in keys)
            if known > most_known:
                best, most_known = index, known
        if (most_known > 1 and not _header_goes_on(lines, index, question_names)) or (
            best is not None and index > best + 10
        ):
            break
    # Below a header that is not recognised, a cell may just happen to read "input" or "text".
    if most_known == 1 and best and len(_filled(lines[0])) >= len(_filled(lines[best])) > 1:
        return None
    return best


def _header_goes_on(lines: list[Line], index: int, question_names: set[str]) -> bool:
    """In a header of two rows, the question's title is merged over both."""
    pairs = zip(*(line.cells for line in lines[index : index + 2]), strict=False)
    return any(p[1:] == p[:1] and names.key(_text(p[0])[:200]) in question_names for p in pairs)


def _headerless_start(lines: list[Line]) -> int | None:
    """Where rows of a question, its options and an answer begin, if no header is above them."""
    sample = lines[:200]
    start = next((i for i, line in enumerate(sample) if len(_filled(line)) >= 3), None)
    if start is None or start > limits.MAX_ROWS_ABOVE_HEADER or not _ends_in_answer(sample[start]):
        return None
    rows = [_filled(line) for line in sample[start:] if _ends_in_answer(line)]
    # An id or a subject in the first column would push the question in among the options.
    prose = sum(not re.fullmatch(r"[\w.-]*", row[0], re.ASCII) for row in rows)
    asking = [sum(row[column].endswith("?") for row in rows) for column in (0, 1)]
    is_regular = len(rows) >= 0.8 * len(sample[start:])
    return start if is_regular and prose > len(rows) / 2 and asking[0] >= asking[1] else None


def _headerless_table(lines: list[Line], name: str, answer_ends_row: bool) -> Table:
    used = [[i for i, cell in enumerate(line.cells) if _text(cell)] or [0] for line in lines]
    first, last = min(row[0] for row in used), max(row[-1] for row in used)
    columns = [str(position) for position in range(1, last + 2)]
    rows = []
    for number, cells in lines:
        if answer_ends_row and len(cells) < len(columns):
            cells = [*cells[:-1], *[""] * (len(columns) - len(cells)), cells[-1]]
        rows.append(Row(number, dict(zip(columns, cells, strict=False))))
    return Table(name, columns[first:], rows, has_header=False)


def _first_full_line(lines: list[Line]) -> int:
    widths = [len(_filled(line)) for line in lines[: limits.MAX_ROWS_ABOVE_HEADER]]
    return next(index for index, width in enumerate(widths) if width >= min(3, max(widths)))


def _report_skipped(lines: list[Line], name: str) -> None:
    if lines:
        title = " ".join(_filled(lines[0]))[:60]
        log.warning("%s: skipped %d row(s) above the table, from %r.", name, len(lines), title)


def _ends_in_answer(line: Line) -> bool:
    cells = _filled(line)
    return len(cells) >= MIN_HEADERLESS_WIDTH and bool(ANSWER_MARK.fullmatch(cells[-1]))


def _filled(line: Line) -> list[str]:
    return [text for text in map(_text, line.cells) if text]


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
