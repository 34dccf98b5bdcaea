"""Rows for a monitor: each has a response, a chat transcript, or only a question."""

from dataclasses import replace

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank, text_of
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.implied_options import truth
from roleprobe.questions.layout.rows import questions_in
from roleprobe.questions.layout.transcripts import Turns, chat_in
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Source

GRADES = ({"iscorrect"}, {"correct"})
# Stands for the user's last turn. No file has such a column.
ASKED = "\0question"


def answered_questions_in(
    table: Table, source: Source, *, need_answers: bool, default_subject: str
) -> list[Question]:
    def read(part: Table, how: Source) -> list[Question]:
        keys = {"need_answers": need_answers, "need_responses": False}
        return questions_in(part, how, default_subject=default_subject, **keys)

    chats = _named(table, {"messages"}, source)
    response = source.columns.response or _named(table, {"response"}, source)
    grade = source.columns.correct or (_grades(table, source) if response or chats else None)
    if grade and not (response or chats):
        raise UserError(
            f"{table.name} has grades, but no `response` or `messages` that they are of. Name the "
            "graded answers in `columns.response`."
        )
    columns = source.columns.model_copy(update={"response": response, "correct": grade})
    found = source.model_copy(update={"columns": columns})
    plain = [row for row in table.rows if not chats or is_blank(row.cells.get(chats))]
    if chats is None or len(plain) == len(table.rows):
        questions = read(table, found)
    else:
        part, how, transcripts = _transcripts(table, chats, found)
        questions = [_with_chat(q, *transcripts[q.origin]) for q in read(part, how)]
        if any(not is_blank(cell) for row in plain for cell in row.cells.values()):
            questions += read(replace(table, rows=plain), found)
        order = {table.place(row): index for index, row in enumerate(table.rows)}
        questions.sort(key=lambda question: order[question.origin])
    if grade and not source.columns.correct:
        _refuse_unclear_grades(table, grade, questions)
    return [q if q.response is not None else replace(q, correct=None) for q in questions]


def _named(table: Table, keys: set[str], source: Source) -> str | None:
    free = [column for column in table.columns if column not in names.mapped(source.columns)]
    return next(iter(names.best_tier(free, (keys,))), None)


def _grades(table: Table, source: Source) -> str | None:
    """A column `correct` that holds anything but true and false has the gold answers."""
    for column in filter(None, (_named(table, keys, source) for keys in GRADES)):
        cells = [cell for row in table.rows if not is_blank(cell := row.cells.get(column))]
        try:
            if cells and all(truth(text_of(cell, column)) is not None for cell in cells):
                return column
        except CellError:
            continue
    return None


def _refuse_unclear_grades(table: Table, column: str, questions: list[Question]) -> None:
    has_gold = any(q.answer is not None or q.accepted for q in questions)
    if names.key(column) != "correct" or has_gold:
        return
    digits = not any(text_of(row.cells.get(column), column)[:1].isalpha() for row in table.rows)
    of_two_options = digits and all(len(q.choices) == 2 for q in questions)
    if of_two_options or all(truth(q.response or "no") is not None for q in questions):
        raise UserError(
            f"{table.name}: {column!r} could hold the gold answers or your grades of the "
            "responses. Name it in `columns.answer` or in `columns.correct`."
        )


def _transcripts(
    table: Table, column: str, source: Source
) -> tuple[Table, Source, dict[str, tuple[Turns, str | None]]]:
    """The rows with a chat as a table of questions, how to read it, and each one's chat."""
    rows = [row for row in table.rows if not is_blank(row.cells.get(column))]
    drafts, chats = Drafts(replace(table, rows=rows), source.bad_rows == "skip"), {}
    response = source.columns.response

    def take(draft: Draft) -> None:
        turns, answer = chat_in(draft.cell(column), column)
        given = draft.text_in(response) if response else ""
        if given and answer is not None and given != answer.strip():
            raise CellError(f"{column!r} ends with another answer than {response!r}. Remove one")
        draft.text = next(text for role, text in turns[::-1] if role == "user" and text.strip())
        chats[table.place(draft.row)] = turns, answer if answer is not None else given or None

    drafts.each(take)
    drafts.report_left_out()
    rows = [Row(d.row.number, d.row.cells | {ASKED: d.text}) for d in drafts]
    kept = [name for name in table.columns if name not in (column, response)]
    with_options = source.columns.choices or any(
        not is_blank(row.cells.get(name)) for name in kept if _names_options(name) for row in rows
    )
    columns = source.columns.model_copy(update={"question": ASKED, "response": None})
    how = {"columns": columns, "kind": source.kind if with_options else "open"}
    part = replace(table, columns=[*kept, ASKED], rows=rows)
    return part, source.model_copy(update=how), chats


def _names_options(column: str) -> bool:
    return bool(names.best_tier([column], names.OPTIONS) or names.option_slot(names.key(column)))


def _with_chat(question: Question, turns: Turns, answer: str | None) -> Question:
    return replace(question, messages=turns, response=answer)
