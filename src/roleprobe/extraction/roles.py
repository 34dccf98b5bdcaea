"""The rows that each kind of role gives for a question, and their labels."""

from collections.abc import Sequence
from typing import Any

from roleprobe.extraction.replies import Answer, Responder, Row
from roleprobe.extraction.requests import Task, together
from roleprobe.prompts.settings import Role
from roleprobe.questions.grading import as_number, is_correct, stated_number
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item


def shown_candidates(role: Role, item: Item) -> list[str]:
    """The candidates that are known before the model has answered. A generator sees none."""
    if not role.judges:
        return [""]
    return [item.gold, item.distractor] if role.planted else []


def question_task(
    responder: Responder, roles: Sequence[Role], item: Item
) -> Task[dict[str, list[Row]]]:
    question = item.question
    first = [(role, shown) for role in roles for shown in shown_candidates(role, item)]
    given = yield from together([responder.answer(role, question, c) for role, c in first])
    answers: list[Answer] = []
    for answer in given:
        if answer.role.like == "forced_answer":
            answers += [responder.forced(answer, c) for c in (item.gold, item.distractor)]
        else:
            answers.append(answer)
    for answer in answers:
        if answer.role.planted:
            answer.columns["label"] = int(answer.columns["candidate"] != item.gold)
        else:
            _grade(answer.columns, question)

    # All that depends on the model's answers is asked for at once, while the question's keys and
    # values are still held.
    own = next(answer.columns for answer in answers if answer.role.name == "generator")
    judges = [role for role in roles if role.like == "self_verifier" and own["label"] is not None]
    found = yield from together(
        [
            *map(responder.read, answers),
            *(responder.reply(r, question, own["answer"]) for r in judges),
        ]
    )
    rows: dict[str, list[Row]] = {role.name: [] for role in roles}
    for role, row in zip([*(answer.role for answer in answers), *judges], found, strict=True):
        row.columns.setdefault("label", own["label"])
        if role.judges:
            correct, wrong = row.columns["probabilities"]
            row.columns["wrong_probability"] = (wrong + 1e-30) / (correct + wrong + 2e-30)
        rows[role.name].append(row)
    return rows


def _grade(columns: dict[str, Any], question: Question) -> None:
    """A reply that was cut off or holds no answer gets no label: it is not a plain error."""
    answer, label = columns["answer"], None
    wants_number = question.accepted and all(as_number(a) is not None for a in question.accepted)
    if columns["status"] == "answered" and wants_number and stated_number(answer) is None:
        columns["status"] = "no_answer"
    if columns["status"] == "answered" and question.answer is not None:
        # An option that repeats the gold one's text is right too.
        chosen = question.choices[question.letters.index(answer)]
        label = int(chosen != question.choices[question.answer])
    elif columns["status"] == "answered" and question.accepted:
        label = int(not is_correct(answer, question.accepted, question.text))
    columns["label"] = label
