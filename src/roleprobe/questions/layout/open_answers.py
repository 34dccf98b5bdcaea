"""The accepted forms of an open question's answer."""

import re
from collections.abc import Callable
from typing import Any

from roleprobe.grading.boxes import BOX, boxed
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import WITHHELD, CellError, quoted, text_of
from roleprobe.questions.layout.columns import Layout
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.literals import parse_literal
from roleprobe.questions.layout.wrong_answers import usual_separator
from roleprobe.questions.settings import Source

FINAL_ANSWER = re.compile(r"(?:^|\s)####([^\n#]++)\Z")
GROUPED_NUMBER = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")
NUMBER_IN_BRACKETS = re.compile(r"\s*\[ *([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?) *\]\s*\Z")
FORM_KEYS = ("value", "text", "aliases")


def take_accepted_forms(drafts: Drafts, layout: Layout, source: Source) -> None:
    """With `answer_format: text`, text is never taken for a list or a solution."""
    as_written = source.answer_format == "text"
    # Among other lists, `[5]` is a list. It is a number where that is how the file writes them.
    bracketed = {c for c in layout.answers if _most_match(drafts, c, NUMBER_IN_BRACKETS.match)}
    solutions = {c for c in layout.answers if _most_match(drafts, c, BOX.search)}
    separators = {
        column: usual_separator(drafts.table, column, source.option_separator)
        for column in (*layout.answers, *layout.aliases)
        if names.key(column) in names.RIGHT_ANSWERS
    }

    def forms_in(draft: Draft, column: str) -> list[str]:
        cell = draft.cell(column)
        if isinstance(cell, str) and not (as_written and column in layout.answers):
            text = text_of(cell, column)
            if column in bracketed and (number := NUMBER_IN_BRACKETS.match(text)):
                return [number[1].removesuffix(".")]
            cell = _unpacked(text)
            if cell is text and column in solutions and len(text.split()) > 3:
                raise CellError(f"{column!r} has no \\boxed{{}} answer, as the others do. Add one")
            if cell is text and separators.get(column):
                cell = text.split(separators[column])
        return _forms(cell, column)

    def take(draft: Draft) -> None:
        first, *others = [forms_in(draft, column) for column in layout.answers] or [[]]
        if any(set(first).isdisjoint(forms) for forms in others if forms):
            raise CellError(
                f"the columns {' and '.join(map(repr, layout.answers))} give different answers. "
                "Set `columns.answer`, and `columns.choices` if the questions have options"
            )
        others += [forms_in(draft, column) for column in layout.aliases]
        draft.accepted = tuple(dict.fromkeys(form for forms in (first, *others) for form in forms))

    drafts.each(take)


def is_worked_out(cell: Any) -> bool:
    """Whether an answer comes as a solution or in brackets, as no option's number does."""
    text = cell.strip() if isinstance(cell, str) else ""
    return bool(BOX.search(text) or FINAL_ANSWER.search(text) or NUMBER_IN_BRACKETS.match(text))


def _most_match(drafts: Drafts, column: str, match: Callable[[str], object]) -> bool:
    cells = [draft.cell(column) for draft in drafts.sample()]
    return sum(isinstance(cell, str) and bool(match(cell)) for cell in cells) > len(cells) / 2


def _forms(cell: Any, column: str) -> list[str]:
    """The reference form first."""
    if isinstance(cell, dict):
        by_key = {names.key(name): forms for name, forms in cell.items()}
        if by_key.keys().isdisjoint(FORM_KEYS):
            raise CellError(
                f"{column!r} has the keys {quoted(', '.join(cell))}. Name one, as in "
                f"`columns.answer: {column}.{next(iter(cell), 'value')}`"
            )
        cell = [form for key in FORM_KEYS for form in names.as_list(by_key.get(key))]
    forms = (text_of(form, column) for form in names.as_list(cell))
    return [form for form in forms if form and form != WITHHELD]


def _unpacked(text: str) -> Any:
    if final := FINAL_ANSWER.search(text):
        number = final[1].strip()
        return number.replace(",", "") if GROUPED_NUMBER.fullmatch(number) else number
    if text == "[]":
        return []
    # Without quotes, [0, 1] is as likely an interval as a list.
    is_quoted_list = text.startswith(("[", "{")) and ("'" in text or '"' in text)
    if is_quoted_list and (forms := parse_literal(text)):
        return forms
    return boxed(text)[-1:] or text
