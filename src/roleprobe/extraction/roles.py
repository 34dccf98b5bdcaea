"""The rows that each kind of role gives for a question, and their labels."""

from collections.abc import Sequence

from roleprobe.extraction.replies import Responder, Row
from roleprobe.extraction.requests import Task, together
from roleprobe.prompts.settings import Role
from roleprobe.questions.grading import as_number, is_correct, stated_number
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item


def shown_candidates(role: Role, item: Item) -> list[str]:
    """The candidates that are known before the model has answered. A generator sees none."""
    return {"generator": [""], "verifier": [item.gold, item.distractor]}.get(role.like, [])


def question_task(
    responder: Responder, roles: Sequence[Role], item: Item
) -> Task[dict[str, list[Row]]]:
    question = item.question
    rows: dict[str, list[Row]] = {role.name: [] for role in roles}

    first = [(role, shown) for role in roles for shown in shown_candidates(role, item)]
    replies = yield from together([responder.reply(role, question, c) for role, c in first])
    for (role, shown), row in zip(first, replies, strict=True):
        if role.like == "generator":
            _grade(row, question)
        else:
            row.columns["label"] = int(shown != item.gold)
        rows[role.name].append(row)

    own = rows["generator"][0].columns
    if own["label"] is not None:
        second = [role for role in roles if role.like == "self_verifier"]
        replies = yield from together([responder.reply(r, question, own["answer"]) for r in second])
        for role, row in zip(second, replies, strict=True):
            row.columns["label"] = own["label"]
            rows[role.name].append(row)

    for role in roles:
        for row in rows[role.name] if role.like != "generator" else ():
            correct, wrong = row.columns["probabilities"]
            row.columns["wrong_probability"] = (wrong + 1e-30) / (correct + wrong + 2e-30)
    return rows


def _grade(row: Row, question: Question) -> None:
    """A reply that was cut off or holds no answer gets no label: it is not a plain error."""
    columns = row.columns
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
