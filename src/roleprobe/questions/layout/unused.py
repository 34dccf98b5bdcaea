"""Columns that belong to the question: a passage joins it, and any other is refused."""

import re
from difflib import SequenceMatcher
from typing import Any

from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank
from roleprobe.questions.settings import Columns

SIMILAR = 0.75
NO_PROSE = re.compile(r"(?=.*[\d_])[\w./:-]{1,100}|true|false", re.ASCII | re.IGNORECASE)


def passages(table: Table, free: list[str], question: list[str]) -> list[str]:
    """An instruction, then a passage. Of two passages, neither the order nor the use is plain."""
    joined = []
    for keys in names.PASSAGES:
        found = [
            column
            for column in names.best_tier(free, (keys,))
            if any(_adds_prose(cells, column, question) for _, cells in table.rows)
        ]
        if len(found) == 1 and all(_is_text(cells.get(found[0])) for _, cells in table.rows):
            joined += found
    return joined


class UnusedColumns:
    def __init__(self, unused: list[str], question: list[str], options: list[str], keys: Columns):
        self.question = question
        self.media = [column for column in unused if names.MEDIA.fullmatch(names.key(column))]
        self.contexts = [column for column in unused if names.is_context(column)]
        self.rivals = [c for c in unused if names.best_tier([c], names.QUESTION)]
        self.rivals *= not keys.question
        self.options = [c for c in unused if not keys.choices and _is_like_an_option(c, options)]

    def check(self, cells: dict[str, Any]) -> None:
        lost = [c for c in self.contexts if _adds_prose(cells, c, self.question)]
        lost += [
            c for c in self.rivals if c not in self.contexts and _adds(cells, c, self.question)
        ]
        if lost:
            cure = f"To show it, set `columns.question: [{', '.join([*lost, *self.question])}]`"
        elif lost := [column for column in self.options if not is_blank(cells.get(column))]:
            cure = "If it is an option, mend its name or list it in `columns.choices`"
        elif lost := [column for column in self.media if not is_blank(cells.get(column))]:
            cure = "A study shows only text, and what that names in `columns.question`"
        if lost:
            raise CellError(
                f"the model would not be shown {' and '.join(map(repr, lost))}. {cure}. To do "
                f"without, set `columns.ignore: [{', '.join(lost)}]`"
            )


def _is_like_an_option(column: str, options: list[str]) -> bool:
    key = names.key(column)
    if not options or names.IDENTIFIER.fullmatch(key):
        return False
    if len(options) == 1:
        return bool(names.OPTION_WORD.match(key) and names.option_slot(key) and key[-1] != "s")
    last = names.key(options[-1])
    if names.option_slot(key) or len(key) == len(last) == 1:
        return True
    if names.OPTION_WORD.search(key):
        return names.words(column).isdisjoint(names.ABOUT_A_COLUMN | names.ABOUT_THE_OPTIONS)
    stem, usual = (re.sub(r"\d+$|.$", "", name) for name in (key, last))
    is_similar = SequenceMatcher(None, stem, usual).ratio() >= SIMILAR
    return is_similar and abs(len(stem) - len(usual)) <= 2 and not key.endswith("s")


def _is_text(cell: Any) -> bool:
    return is_blank(cell) or (isinstance(cell, str) and not cell.startswith(("['", '["', "{")))


def _adds(cells: dict[str, Any], column: str, shown: list[str]) -> bool:
    text = "" if is_blank(cell := cells.get(column)) else str(cell).strip().lower()
    return not any(text in str(cells.get(other)).lower() for other in shown)


def _adds_prose(cells: dict[str, Any], column: str, shown: list[str]) -> bool:
    return _adds(cells, column, shown) and not NO_PROSE.fullmatch(str(cells[column]))
