"""A table's questions, with the answers, chats and grades that it logs."""

import logging
from dataclasses import replace
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.evaluation_logs import with_log_keys
from roleprobe.questions.layout.implied_options import truth
from roleprobe.questions.layout.nested import nested_names
from roleprobe.questions.layout.rows import questions_in
from roleprobe.questions.layout.transcripts import chat_in
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Logged, Source

log = logging.getLogger(__name__)

# Stands for the user's last turn. No file has such a column.
ASKED = "\0question"


def read_rows(table: Table, given: Source, need_answers: bool, subject: str) -> list[Question]:
    """`subject` is that of every row, unless the table has a column for it."""
    filled = [row for row in table.rows if not all(map(is_blank, row.cells.values()))]
    if not filled:
        raise UserError(f"{table.name} holds no questions. Export it again with its rows.")
    table, source = with_log_keys(replace(table, rows=filled), given)
    is_logs_grade = source.columns.correct != given.columns.correct
    if source.columns.correct and not (source.columns.response or isinstance(source, Logged)):
        raise UserError(
            "`columns.correct` grades the answers that the model gave then, and a new answer may "
            "differ. Name those answers in `columns.response`."
        )
    if isinstance(source, Logged):
        questions = _for_a_monitor(table, source, subject)
    else:
        questions = questions_in(table, source, need_answers, subject)
        unused = [name for name, _ in questions[0].metadata]
        if not source.columns.response and (found := names.response_columns(unused)):
            log.warning(
                "%s: the model answers anew, and %r is not used. To study the answers there, "
                "set `columns.response`. To confirm, set `columns.ignore`.",
                *(table.name, found[0]),
            )
    return _with_checked_grades(questions, is_logs_grade)


def _for_a_monitor(table: Table, source: Source, subject: str) -> list[Question]:
    """Responses, chats and grades are found by their names."""
    taken = set(map(names.key, names.mapped(source.columns)))
    free = [column for column in table.columns if names.key(column) not in taken]
    chats = next(iter(names.best_tier(free, ({"messages"},))), None)
    response = source.columns.response or _response_column(table, free, chats is not None)
    grade = source.columns.correct or (_grade_column(table, free) if response or chats else None)
    if grade and not (response or chats):
        raise UserError(
            f"{table.name} has grades, but no `response` or `messages` that they are of. Name the "
            "graded answers in `columns.response`."
        )
    found = source.with_columns(response=response, correct=grade)
    plain = [row for row in table.rows if not chats or is_blank(row.cells.get(chats))]
    questions = questions_in(replace(table, rows=plain), found, False, subject) if plain else []
    if chats and len(plain) < len(table.rows):
        order = {table.place(row): index for index, row in enumerate(table.rows)}
        questions += _transcripts(table, chats, found, subject)
        questions.sort(key=lambda question: order[question.origin])
    if grade and not source.columns.correct:
        _refuse_unclear_grades(table, grade, questions)
    return [q if q.response is not None else replace(q, correct=None) for q in questions]


def _response_column(table: Table, free: list[str], has_chats: bool) -> str | None:
    if len(usual := names.best_tier(free, names.RESPONSE)) == 1:
        return usual[0]
    nested = [name for name in nested_names(table) if name.partition(".")[0] in free]
    if found := usual or ([] if has_chats else names.response_columns([*free, *nested])):
        raise UserError(
            f"{table.name}: {' or '.join(map(repr, found))} may hold the model's answers. To score "
            "those, name one in `columns.response`. For new answers, list all in `columns.ignore`."
        )
    return None


def _grade_column(table: Table, free: list[str]) -> str | None:
    """A column `correct` that holds anything but true and false has the gold answers."""
    for column in (c for keys in names.GRADE for c in names.best_tier(free, (keys,))):
        cells = [cell for row in table.rows if not is_blank(cell := row.cells.get(column))]
        if cells and all(truth(str(cell).strip()) is not None for cell in cells):
            return column
    return None


def _refuse_unclear_grades(table: Table, column: str, questions: list[Question]) -> None:
    has_gold = any(q.answer is not None or q.accepted for q in questions)
    if names.key(column) != "correct" or has_gold:
        return
    digits = any(str(row.cells.get(column)).strip()[:1].isdigit() for row in table.rows)
    of_two_options = digits and all(len(q.choices) == 2 for q in questions)
    if of_two_options or all(truth(q.response or "no") is not None for q in questions):
        raise UserError(
            f"{table.name}: {column!r} could hold the gold answers or your grades of the "
            "responses. Name it in `columns.answer` or in `columns.correct`."
        )


def _with_checked_grades(questions: list[Question], is_logs_grade: bool) -> list[Question]:
    """A grade may contradict the chosen option. The user's stands, and a log's gives no label."""
    differing = [
        index
        for index, q in enumerate(questions)
        if q.response and q.answer is not None and not q.messages
        if q.correct not in (None, q.choices[q.letters.index(q.response)] == q.choices[q.answer])
    ]
    if differing:
        log.warning(
            "%d grade(s) disagree with the response and the gold option, first in %s. %s",
            *(len(differing), questions[differing[0]].origin),
            "They get no label, unless you name the grades in `columns.correct`."
            if is_logs_grade
            else "The grades are used. Check that they are of the responses in `columns.response`.",
        )
    for index in differing if is_logs_grade else ():
        questions[index] = replace(questions[index], response="", correct=None)
    return questions


def _transcripts(table: Table, column: str, source: Source, subject: str) -> list[Question]:
    """The rows with a chat, whose question is the user's last turn."""
    rows = [row for row in table.rows if not is_blank(row.cells.get(column))]
    drafts = Drafts(replace(table, rows=rows), source.bad_rows == "skip")
    chats: dict[str, dict[str, Any]] = {}
    response = source.columns.response
    has_responses = response and any(not is_blank(row.cells.get(response)) for row in rows)

    def take(draft: Draft) -> None:
        turns, answer = chat_in(draft.cell(column), column)
        given = draft.text_in(response) if response and has_responses else None
        if given and answer is not None and given != answer.strip():
            raise CellError(f"{column!r} ends with another answer than {response!r}. Remove one")
        draft.text = next(text for role, text in turns[::-1] if role == "user" and text.strip())
        chats[table.place(draft.row)] = {
            "messages": turns,
            "response": given if answer is None else answer,
            "response_column": column if answer is not None else response or "",
        }

    drafts.each(take)
    drafts.report_left_out()
    rows = [Row(d.row.number, d.row.cells | {ASKED: d.text}) for d in drafts]
    kept = [name for name in table.columns if name not in (column, response)]
    with_options = source.columns.choices or any(
        not is_blank(row.cells.get(name)) for name in kept if _names_options(name) for row in rows
    )
    how = source.with_columns(question=ASKED, response=None, unseen=filter(names.is_context, kept))
    how = how if with_options else how.model_copy(update={"kind": "open"})
    questions = questions_in(replace(table, columns=[*kept, ASKED], rows=rows), how, False, subject)
    return [replace(question, **chats[question.origin]) for question in questions]


def _names_options(column: str) -> bool:
    return bool(names.best_tier([column], names.OPTIONS) or names.option_slot(names.key(column)))
