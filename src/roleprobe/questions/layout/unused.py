"""Warn of columns that are not used, but look like a part of the question."""

import logging
import re
from difflib import SequenceMatcher

from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import is_blank
from roleprobe.questions.layout.columns import Layout
from roleprobe.questions.settings import Columns

log = logging.getLogger(__name__)

SIMILAR = 0.75


def warn_of_unused(table: Table, layout: Layout, mapping: Columns) -> None:
    for column in layout.unused:
        if _is_context(column, mapping) and _adds_text(table, column, layout.question):
            cure = f"set `columns: {{question: [{', '.join([column, *layout.question])}]}}`"
        elif not mapping.choices and _is_option(column, layout) and _adds_text(table, column, []):
            cure = "mend its name, or list it with the other options in `columns.choices`"
        else:
            continue
        log.warning("%s: the column %r is not used. To show it, %s.", table.name, column, cure)


def _is_context(column: str, mapping: Columns) -> bool:
    could_be_the_question = not mapping.question and names.best_tier([column], names.QUESTION)
    return names.is_context(column) or bool(could_be_the_question)


def _is_option(column: str, layout: Layout) -> bool:
    key = names.key(column)
    if not layout.options or (layout.scored and key.endswith("targets")):
        return False
    if names.OPTION_WORD.search(key):
        return True
    if len(layout.options) < 2 or names.IDENTIFIER.fullmatch(key):
        return False
    last = names.key(layout.options[-1])
    if names.option_slot(key) or len(key) == len(last) == 1:
        return True
    stem, usual = (re.sub(r"\d+$|.$", "", name) for name in (key, last))
    return (
        abs(len(stem) - len(usual)) <= 2 and SequenceMatcher(None, stem, usual).ratio() >= SIMILAR
    )


def _adds_text(table: Table, column: str, shown: list[str]) -> bool:
    return any(
        not is_blank(cell := cells.get(column))
        and not any(str(cell).strip().lower() in str(cells.get(c)).lower() for c in shown)
        for _, cells in table.rows
    )
