"""Whether the model's own answer is wrong."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import pyarrow as pa

from roleprobe.grading.grade import grade
from roleprobe.grading.graders import Grader
from roleprobe.grading.matching.rough import as_number, stated_number
from roleprobe.grading.reading.extent import after_thinking
from roleprobe.prompts.settings import RoleSet
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

Tags = tuple[str, str] | None
GRADED_COLUMNS = ["answer", "reply", "status"]


def graded(
    question: Question, answer: str, reply: str, status: str, grader: Grader, tags: Tags = None
) -> tuple[int | None, str]:
    """The label and the status. A reply that is cut off, empty or unclear is no plain error."""
    if status != "answered":
        return None, status
    if question.response is not None and question.correct is not None:
        return int(not question.correct), status
    if question.answer is not None:
        # An option that repeats the gold one's text is right too.
        chosen = question.choices[question.letters.index(answer)]
        return int(chosen != question.choices[question.answer]), status
    if not question.accepted:
        return None, status
    # A logged reply is graded whole, hedges and all, but never by its thoughts.
    text = answer
    if question.response is not None:
        said = reply if question.reply is None else question.response
        text = said[slice(*after_thinking(said, False, tags) or (0, 0))].strip()
    if (right := grader(text, question.accepted, question.text)) is not None:
        return int(not right), status
    wants_number = grader is grade and all(as_number(a) is not None for a in question.accepted)
    return None, "no_answer" if wants_number and stated_number(answer) is None else "unclear"


def provisional(reply: str, accepted: Sequence[str], question: str = "") -> bool:
    """A grader that keeps every open answer's rows, for `relabelled` to grade later."""
    return True


def relabelled(
    answers: Mapping[str, pa.Table],
    items: Sequence[Item],
    role_set: RoleSet,
    grader: Grader,
    tags: Tags = None,
) -> dict[str, pa.Table]:
    """The rows that the `provisional` grader gave for `items`, with `label` and `status` redone."""
    rows = {
        role: table.select(["label", *GRADED_COLUMNS]).to_pylist()
        for role, table in answers.items()
    }
    upcoming = {role: iter(own) for role, own in rows.items()}
    for item, own in zip(items, rows["generator"], strict=True):
        # Roles that share a reply share its grade, however slow or fickle the grader is.
        grade_of = cache(partial(graded, item.question, grader=grader, tags=tags))
        was_judged = own["label"] is not None
        for role in role_set.roles:
            if role.planted and item.gold:
                next(upcoming[role.name]), next(upcoming[role.name])
            elif not role.judges:
                row = next(upcoming[role.name])
                row["label"], row["status"] = grade_of(*map(row.get, GRADED_COLUMNS))
            elif was_judged:
                next(upcoming[role.name])["label"] = own["label"]
    tables = {role: _with_labels(table, rows[role]) for role, table in answers.items()}
    # An answer without a label is shown to no judge.
    for judge in (role.name for role in role_set.roles if role.judges):
        tables[judge] = tables[judge].filter(tables[judge]["label"].is_valid())
    return tables


def _with_labels(table: pa.Table, rows: list[dict[str, Any]]) -> pa.Table:
    for name in ("label", "status"):
        field, values = table.field(name), [row[name] for row in rows]
        table = table.set_column(
            table.column_names.index(name), field, pa.array(values, field.type)
        )
    return table
