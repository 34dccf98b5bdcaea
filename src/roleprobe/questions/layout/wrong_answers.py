"""Options that a file gives as one right answer and some wrong ones."""

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import text_of
from roleprobe.questions.layout.columns import Layout
from roleprobe.questions.layout.drafts import Draft
from roleprobe.questions.layout.literals import unpacked
from roleprobe.questions.layout.options import OPTION_SEPARATORS, listed_options


class WrongAnswerReader:
    def __init__(self, table: Table, layout: Layout, separator: str | None) -> None:
        if len(layout.options) < 2:
            raise UserError(f"{table.name}: `columns.choices` and `columns.answer` must differ.")
        self.right = layout.answers[0]
        self.wrong = [column for column in layout.options if column != self.right]
        self.separators = {c: usual_separator(table, c, separator) for c in layout.options}
        if len(self.wrong) == 1:
            self.separators[self.wrong[0]] = separator or self.separators[self.wrong[0]]
            if not self.separators[self.wrong[0]]:
                _refuse_uncut_lists(table, self.wrong[0])

    def gold_first(self, draft: Draft) -> tuple[str, ...]:
        """Of several right answers, the first."""
        gold = self._answers(draft, self.right)[:1] or [""]
        return *gold, *(text for column in self.wrong for text in self._answers(draft, column))

    def _answers(self, draft: Draft, column: str) -> list[str]:
        cell = draft.cell(column)
        text = "" if isinstance(cell, list) else text_of(cell, column)
        is_plural, separator = names.is_plural(column), self.separators[column]
        is_quoted = text.startswith(("['", '["')) and (is_plural or self.wrong == [column])
        is_bracketed = is_plural and text.startswith("[") and isinstance(unpacked(text), list)
        if isinstance(cell, list) or is_quoted or is_bracketed:
            return list(filter(None, listed_options(cell, column, None).texts))
        return list(filter(None, map(str.strip, text.split(separator) if separator else [text])))


def usual_separator(table: Table, column: str, chosen: str | None) -> str | None:
    """What parts the answers in a column with a plural name: the mark that most cells have."""
    if not names.is_plural(column):
        return None
    counts = {mark: _cells_with(mark, table, column) for mark in OPTION_SEPARATORS}
    return chosen or max(filter(counts.get, counts), key=counts.__getitem__, default=None)


def _refuse_uncut_lists(table: Table, column: str) -> None:
    for mark in (",", "/") if names.is_plural(column) else OPTION_SEPARATORS:
        if _cells_with(mark, table, column) > len(table.rows) / 2:
            raise UserError(
                f"{table.name}: each cell of {column!r} could be one wrong answer, or several that "
                f"{mark!r} parts. Set `option_separator` to that, or to a text that no cell holds."
            )


def _cells_with(mark: str, table: Table, column: str) -> int:
    texts = (cell.strip() for _, cells in table.rows if isinstance(cell := cells.get(column), str))
    return sum(mark in text and not text.startswith(("['", '["')) for text in texts)
