"""Turn a table's rows into questions."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from roleprobe.errors import UserError
from roleprobe.hashing import draw
from roleprobe.questions import limits
from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout.answer_key import gold_positions
from roleprobe.questions.layout.cells import CellError, is_blank, text_of
from roleprobe.questions.layout.columns import Layout, find_layout
from roleprobe.questions.layout.hidden_options import refuse_hidden_options
from roleprobe.questions.layout.metadata import kept_columns, metadata_of
from roleprobe.questions.layout.open_answers import accepted_forms
from roleprobe.questions.layout.options import OptionReader
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Source

T = TypeVar("T")
Body = tuple[tuple[str, ...], int | None, tuple[str, ...]]
"""A question's choices, gold position and accepted forms."""


def questions_in(
    table: Table, source: Source, *, need_answers: bool, default_subject: str
) -> list[Question]:
    filled = [row for row in table.rows if not all(map(is_blank, row.cells.values()))]
    if not filled:
        raise UserError(f"{table.name} holds no questions. Export it again with its rows.")
    table = replace(table, rows=filled)
    layout = find_layout(table, source, need_answers)
    is_open = source.kind != "multiple_choice" and all(
        row.cells.get(column) in (None, [], "[]") for row in filled for column in layout.options
    )
    texts = _each_row(table, lambda row: _question_text(row, layout))
    if is_open:
        bodies = _each_row(table, lambda row: _open_body(row, layout, source))
    elif layout.answers and layout.answers[0] in layout.options:
        bodies = _shuffled_bodies(table, layout, source)
    else:
        bodies = _keyed_bodies(table, layout, source)
    subjects = _each_row(table, lambda row: _subject(row, layout, default_subject))

    others = kept_columns(layout.unused)
    questions = [
        Question(text, *body, subject, table.place(row), metadata_of(row, others))
        for row, text, body, subject in zip(filled, texts, bodies, subjects, strict=True)
    ]
    if is_open and source.kind == "auto":
        refuse_hidden_options(table, layout, questions)
    for question in questions:
        if problem := _problem(question, need_answers):
            raise UserError(f"{question.origin}: {problem}.")
    return questions


def _each_row(table: Table, read: Callable[[Row], T]) -> list[T]:
    results = []
    for row in table.rows:
        try:
            results.append(read(row))
        except CellError as error:
            raise UserError(f"{table.place(row)}: {error}.") from None
    return results


def _question_text(row: Row, layout: Layout) -> str:
    return "\n\n".join(filter(None, (text_of(row.cells.get(c), c) for c in layout.question)))


def _subject(row: Row, layout: Layout, default: str) -> str:
    subject = text_of(row.cells.get(layout.subject), layout.subject) if layout.subject else default
    return unicodedata.normalize("NFC", subject)


def _open_body(row: Row, layout: Layout, source: Source) -> Body:
    as_written = source.answer_format == "text"
    first, *others = [
        accepted_forms(row.cells.get(column), column, as_written) for column in layout.answers
    ] or [[]]
    if any(set(first).isdisjoint(forms) for forms in others if forms):
        raise CellError(
            f"the columns {' and '.join(map(repr, layout.answers))} give different answers. "
            "Set `columns.answer`, and `columns.choices` if the questions have options"
        )
    others += [accepted_forms(row.cells.get(column), column, False) for column in layout.aliases]
    return (), None, tuple(dict.fromkeys([*first, *(form for forms in others for form in forms)]))


def _keyed_bodies(table: Table, layout: Layout, source: Source) -> list[Body]:
    options = _each_row(table, OptionReader(table, layout.options, source.option_separator).options)
    cells = _each_row(table, lambda row: [_answer(row.cells.get(c), c) for c in layout.answers])
    answers = {column: [row[i] for row in cells] for i, column in enumerate(layout.answers)}
    if not answers:
        return [(texts, None, ()) for texts, _ in options]
    golds = gold_positions(table, answers, options, source.answer_format)
    return [(texts, gold, ()) for (texts, _), gold in zip(options, golds, strict=True)]


def _answer(cell: Any, column: str) -> str:
    if isinstance(cell, list):
        return ", ".join(text_of(item, column) for item in cell)
    return text_of(cell, column)


def _shuffled_bodies(table: Table, layout: Layout, source: Source) -> list[Body]:
    """Where the gold option has a column of its own, it would otherwise always be A."""
    if len(layout.options) < 2:
        raise UserError(f"{table.name}: `columns.choices` and `columns.answer` must differ.")
    reader = OptionReader(table, layout.options, source.option_separator)

    def shuffled(row: Row) -> Body:
        texts, question = (
            reader.with_distractors(row, layout.answers[0]),
            _question_text(row, layout),
        )
        mixed = tuple(sorted(texts, key=lambda text: draw(source.seed, question, text)))
        return mixed, mixed.index(texts[0]), ()

    return _each_row(table, shuffled)


def _problem(question: Question, need_answers: bool) -> str | None:
    if not question.text:
        return "the question is empty. Fill it in, or remove the row"
    if need_answers and question.answer is None and not question.accepted:
        return "the answer is empty. Fill it in, or remove the row"
    if len(set(question.choices)) == 1:
        return "all its options are the same, so none is wrong. Mend or remove the row"
    if len(question.text) + sum(map(len, question.choices)) > limits.MAX_QUESTION_CHARACTERS:
        return (
            f"the question and its options have more than {limits.MAX_QUESTION_CHARACTERS:,} "
            "characters. Shorten them, or remove the row"
        )
    return None
