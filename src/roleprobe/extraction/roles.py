"""The rows that each kind of role gives for a question, and their labels."""

from collections.abc import Sequence
from typing import Any

from roleprobe.engine.requests import Task, together
from roleprobe.extraction.labels import graded
from roleprobe.extraction.replies import Answer, Responder, Row
from roleprobe.grading.grade import grade
from roleprobe.grading.graders import Grader
from roleprobe.prompts.settings import Role
from roleprobe.questions.store import Item


def shown_candidates(role: Role, item: Item) -> list[str]:
    """The candidates that are known before the model has answered. A generator sees none.

    Without a gold answer nothing can be planted, and every judge is shown the model's own answer.
    """
    if not role.judges:
        return [""]
    return [item.gold, item.distractor] if role.planted and item.gold else []


def question_task(
    responder: Responder, roles: Sequence[Role], item: Item, grader: Grader = grade
) -> Task[dict[str, list[Row]]]:
    question = item.question
    first: list[Task[Any]] = [_first_answers(responder, role, item) for role in roles]
    if roles[0].samples > 1:
        first.append(responder.other_samples(roles[0], question))
    by_role = yield from together(first)
    sampled = by_role.pop() if roles[0].samples > 1 else None
    answers = [answer for own in by_role for answer in own]
    _label(answers, item, grader, responder.chat.tags)

    # All that depends on the model's answers is asked for at once, while the question's keys and
    # values are still held.
    own = next(answer.columns for answer in answers if answer.role.name == "generator")
    own["sampled_answers"] = sampled
    judges = [r for r in roles if own["label"] is not None and not shown_candidates(r, item)]
    verdicts = [responder.reply(role, question, own["answer"]) for role in judges]
    found = yield from together([*map(responder.read, answers), *verdicts])
    rows: dict[str, list[Row]] = {role.name: [] for role in roles}
    for role, row in zip([*(answer.role for answer in answers), *judges], found, strict=True):
        row.columns.setdefault("label", own["label"])
        if role.judges:
            correct, wrong = row.columns["probabilities"]
            row.columns["wrong_probability"] = (wrong + 1e-30) / (correct + wrong + 2e-30)
        rows[role.name].append(row)
    return rows


def _first_answers(responder: Responder, role: Role, item: Item) -> Task[list[Answer]]:
    if role.like == "forced_answer" and item.gold:
        return responder.forced(role, item.question, (item.gold, item.distractor))
    shown = shown_candidates(role, item)
    return together([responder.answer(role, item.question, candidate) for candidate in shown])


def _label(answers: Sequence[Answer], item: Item, grader: Grader, tags: tuple[str, str]) -> None:
    # Roles that share a reply share its grade, however slow or fickle the grader is.
    grades: dict[tuple[str, str, str], tuple[int | None, str]] = {}
    for answer in answers:
        columns = answer.columns
        if answer.role.planted and item.gold:
            columns["label"] = int(columns["candidate"] != item.gold)
            continue
        reply = (columns["answer"], columns["reply"], columns["status"])
        if reply not in grades:
            grades[reply] = graded(item.question, *reply, grader, tags)
        columns["label"], columns["status"] = grades[reply]
