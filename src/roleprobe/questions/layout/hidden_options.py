"""Keep a multiple-choice file whose options were not recognised from passing as an open one."""

import re
from itertools import islice
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.layout import names
from roleprobe.questions.layout.columns import Layout
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.literals import parse_literal
from roleprobe.questions.layout.open_answers import is_worked_out
from roleprobe.questions.layout.readings import LETTER_AND_TEXT, mark

SAMPLE = 500
NUMBERED_IN_TEXT = re.compile(r"\s\(?1[.)]\s.{1,500}\s\(?2[.)]\s", re.DOTALL)


def refuse_hidden_options(drafts: Drafts, layout: Layout) -> None:
    if sign := _sign_of_options(layout, list(islice(drafts, SAMPLE))):
        raise UserError(
            f"{drafts.table.name}: no options were recognised, but {sign}. Name their column(s) "
            f"in `columns.choices` (unused: {', '.join(layout.unused[:30]) or 'none'}), or set "
            "`kind: open` if these are open questions, or `kind: true_false`."
        )


def _sign_of_options(layout: Layout, questions: list[Draft]) -> str | None:
    spare = [
        column
        for column in layout.unused
        if not names.IDENTIFIER.fullmatch(names.key(column))
        and any(question.cell(column) not in (None, "", [], "[]") for question in questions)
    ]
    for column in spare:
        if names.OPTION_WORD.search(names.key(column)):
            return f"there is a column {column!r}"
    spare_cells = [[question.cell(column) for column in spare] for question in questions]
    answers = [question.accepted[0] for question in questions if question.accepted]
    answers = answers or [question.response for question in questions if question.response]
    if not answers:
        has_list = any(len(_parts(cell)) > 1 for cell in spare_cells[0])
        return "other columns could hold them" if len(spare) > 1 or has_list else None

    marks = [mark(answer) for answer in answers]
    lettered = sum(
        m.isalpha() or _starts_with_letter(a) for m, a in zip(marks, answers, strict=True)
    )
    if lettered > len(answers) / 2:
        return "the answers look like option letters"
    numbered = sum(m.isdecimal() and int(m) <= 10 for m in marks) >= 0.9 * len(answers)
    numbered &= not any(is_worked_out(questions[0].cell(column)) for column in layout.answers)
    if numbered and (spare or all(NUMBERED_IN_TEXT.search(q.text) for q in questions)):
        return "the answers look like option numbers"
    counts = {len(question.accepted) for question in questions}
    if spare and len(counts) == 1 < max(counts) and names.key(layout.answers[0]) == "answers":
        return "every row lists equally many answers"
    if layout.response or max(counts) > 1:
        return None  # A log, or a set with aliases, repeats the gold answer in many columns.
    repeated = 0
    for question, cells in zip(questions, spare_cells, strict=True):
        parts = [part for cell in cells for part in _parts(cell)]
        repeated += len(parts) > 1 and any(form in parts for form in question.accepted[:1])
    if repeated > len(answers) / 2:
        return "the answers also appear in other columns"
    return None


def _starts_with_letter(answer: str) -> bool:
    match = LETTER_AND_TEXT.fullmatch(answer)
    return bool(match and match[1] in "ABCDEabcde")


def _parts(cell: Any) -> list[str]:
    if isinstance(cell, str):
        cell = parse_literal(cell.strip()) or re.split(r"[|;,\n]", cell)
    if isinstance(cell, dict):
        cell = cell["text"] if isinstance(cell.get("text"), list) else list(cell.values())
    return [str(part).strip() for part in (cell if isinstance(cell, list) else [cell]) if part]
