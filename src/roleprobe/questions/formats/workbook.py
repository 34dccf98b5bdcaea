"""xlsx workbooks, with each cell as the spreadsheet shows it."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from roleprobe.errors import UserError
from roleprobe.questions.formats.grid import Line, find_header, table_from_grid
from roleprobe.questions.formats.table import (
    Table,
    Unreadable,
    bounded_rows,
    check_size,
    check_width,
)
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

PLAIN_NUMBER_FORMAT = re.compile(r"(#,##)?(0+)(?:\.(0+))?(%?)")
MERGED = re.compile(r"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
TYPE_AS_TEXT = "Format the column as Text and type the value again"


def read_workbook(data: bytes, name: str, source: Source) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), name)
        # openpyxl warns of styles and extensions that it drops, which hold no questions.
        with warnings.catch_warnings(action="ignore"):
            sheets = _read_sheets(data, name, source.sheet)
    except UserError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its parser trips over.
        raise UserError(
            f"{name} is not a readable xlsx workbook ({error}). Unpack it if it is an archive, "
            "or save it again as xlsx or CSV."
        ) from None

    filled = [title for title, lines in sheets.items() if lines]
    if not filled:
        raise UserError(f"{name} is empty. Export it again.")
    likely = [title for title in filled if find_header(sheets[title], source) is not None] or filled
    if len(likely) > 1:
        raise UserError(f"{name} has several sheets. Set `sheet` to one of: {', '.join(likely)}.")
    if len(filled) > 1:
        log.warning("%s: read only the sheet %r. Set `sheet` for another.", name, likely[0])
    return table_from_grid(sheets[likely[0]], name, source, may_overflow=True)


def _read_sheets(data: bytes, name: str, wanted: str | None) -> dict[str, list[Line]]:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
    if wanted is not None and wanted not in book.sheetnames:
        raise UserError(
            f"{name} has no sheet {wanted!r}. Set `sheet` to one of: {', '.join(book.sheetnames)}."
        )
    sheets = {}
    for sheet in book.worksheets:
        if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
            formulas: list[tuple[int, int]] = []
            rows = bounded_rows(_rows(sheet, name, formulas), name)
            if formulas:
                _fill_in_results(rows, formulas, data, sheet.title, name)
            _fill_merged(rows, sheet)
            sheets[sheet.title] = [
                Line(number, cells)
                for number, cells in enumerate(rows, 1)
                if any(str(cell).strip() for cell in cells)
            ]
    return sheets


def _rows(sheet: Any, name: str, formulas: list[tuple[int, int]]) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some writers record a size that is too small.
    for row, cells in enumerate(sheet.iter_rows()):
        width = max((i for i, cell in enumerate(cells, 1) if cell.value is not None), default=0)
        check_width(width, name)
        formulas += [(row, i) for i, cell in enumerate(cells[:width]) if cell.data_type == "f"]
        yield [_shown(cell) for cell in cells[:width]]


def _fill_merged(rows: list[list[Any]], sheet: Any) -> None:
    """A merged cell holds its value in each of its rows that has something of its own."""
    # A read-only sheet does not list them, and a whole one makes an object of every merged cell.
    with sheet._get_source() as source:
        ranges = sorted(
            map(range_boundaries, MERGED.findall(source.read().decode(errors="replace")))
        )
    filled_to = (0, 0)
    for column, top, _, bottom in ranges:
        if top > len(rows) or column > len(rows[top - 1]) or (column, top) <= filled_to:
            continue
        filled_to = column, bottom
        for cells in filter(any, rows[top:bottom]):
            cells += [""] * (column - len(cells))
            cells[column - 1] = rows[top - 1][column - 1]


def _fill_in_results(
    rows: list[list[Any]], formulas: list[tuple[int, int]], data: bytes, title: str, name: str
) -> None:
    """A formula with no stored result is text that a program wrote, and stays as it is."""
    sheet = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()
    results = list(sheet.iter_rows())
    computed = []
    for row, column in formulas:
        result = results[row][column]
        if result.data_type == "e":
            rows[row][column] = Unreadable(f"is a formula that gives {result.value}. Mend it")
        elif result.value is not None:
            rows[row][column] = _shown(result)
            computed.append(result.coordinate)
        elif result.data_type == "str":
            rows[row][column] = ""
    if computed:
        log.warning(
            "%s: %d formula(s), the first in %s, were read as their stored results.",
            *(name, len(computed), computed[0]),
        )


def _shown(cell: Any) -> str | Unreadable:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return Unreadable(f"was turned into a date or a formula ({value}). {TYPE_AS_TEXT}")
    if cell.number_format in ("General", "@"):
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    parts = PLAIN_NUMBER_FORMAT.fullmatch(cell.number_format)
    if not parts:
        return Unreadable(f"is a number in the format {cell.number_format}. {TYPE_AS_TEXT}")
    grouping, digits, decimals, percent = parts.groups("")
    number = Decimal(f"{value:.15g}") * (100 if percent else 1)
    rounded = number.quantize(Decimal(f"1e-{len(decimals)}"), ROUND_HALF_UP, Context(prec=400))
    width = len(digits) + len(decimals) + bool(decimals) + (rounded < 0)
    return f"{rounded:0{width}{',' if grouping else ''}f}{percent}"
