"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.formats.grid import Line, find_header, table_from_grid
from roleprobe.questions.formats.table import Table, bounded_rows, check_length
from roleprobe.questions.settings import Source

SEPARATORS = ",;\t|"
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=\r?\n)', re.IGNORECASE)


def read_delimited(text: str, name: str, source: Source, usual_separator: str) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    separator = "\t" if source.separator == "tab" else source.separator
    if declared := EXCEL_SEPARATOR_LINE.match(text):
        separator, text = separator or declared[1], text[declared.end() :]
    separator = separator or _infer_separator(text, source, usual_separator)
    lines = _split(text, name, separator)
    table = table_from_grid(lines, name, source, may_overflow=False)
    widths = [len(cells) for _, cells in lines[-20:]]
    ends_early = len(widths) > 2 and len(set(widths[:-1])) == 1 and widths[-1] < widths[0]
    if ends_early and table.has_header and not text.endswith(("\n", "\r")):
        raise UserError(
            f"{name}, row {lines[-1].number}: the file breaks off in this row. Copy it again, "
            "or end the row with a line break if it is whole."
        )
    return table


def _infer_separator(text: str, source: Source, usual: str) -> str:
    def fit(separator: str) -> tuple[bool, float, bool]:
        try:
            lines = list(islice(_lines(text[:200_000], separator, strict=False), 100))
        except csv.Error:
            return False, 0, False
        header = find_header(lines, source)
        widths = Counter(len(cells) for _, cells in lines if len(cells) > 1)
        regular = max(widths.values(), default=0) / max(len(lines), 1)
        return header is not None and len(lines[header].cells) > 1, regular, separator == usual

    fits = {separator: fit(separator) for separator in SEPARATORS}
    if not any(has_header for has_header, _, _ in fits.values()):
        first_line = text.lstrip()[:1000].splitlines()[0]
        if not any(separator in first_line for separator in SEPARATORS) and fits[usual][1] < 0.5:
            return usual
    return max(fits, key=fits.__getitem__)


def _split(text: str, name: str, separator: str) -> list[Line]:
    lines: list[Line] = []
    try:
        for line in _lines(text, separator, strict=True):
            lines.append(line)
            check_length(len(lines), name)
        return lines
    except csv.Error as error:
        place = f"{name}, row {lines[-1].number + 1 if lines else 1}"
        if "field limit" in str(error):
            raise UserError(
                f"{place}: a cell has more than {limits.MAX_CELL_CHARACTERS:,} characters. "
                "Close its quote, or shorten it."
            ) from None
        # Much TSV is written with no quoting at all, and may then start a cell with a quote.
        if separator == "\t" and "end of data" not in str(error):
            numbered = enumerate(re.split(r"\r?\n", text), 1)
            plain = bounded_rows((Line(n, s.split("\t")) for n, s in numbered if s.strip()), name)
            if len({len(cells) for _, cells in plain}) == 1:
                return plain
        raise UserError(
            f"{place}: a quoted cell is not closed properly ({error}). The file is cut short, "
            'or a quote inside a cell is not doubled (""), or `separator` needs to be set.'
        ) from None


def _lines(text: str, separator: str, strict: bool) -> Iterator[Line]:
    """Rows that are not blank, numbered as a spreadsheet shows them."""
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    for number, cells in enumerate(reader, 1):
        if any(map(str.strip, cells)):
            yield Line(number, cells)
