"""The questions that are tested, each with its prompts for the gold answer and the distractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from roleprobe.activations.dataset import Activations
from roleprobe.causal.continuation import continuation_text
from roleprobe.causal.settings import LEAST_QUESTIONS, TEST_ROLES
from roleprobe.causal.steering.trials import Trial
from roleprobe.errors import UserError
from roleprobe.extraction.question_runner import with_examples
from roleprobe.extraction.spelling import as_text, landmark_in
from roleprobe.files.hashing import draw
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role, RoleSet
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item


@dataclass(frozen=True)
class Case:
    item: Item
    trials: dict[str, tuple[Trial, ...]]
    """By tested role: the gold answer's, then the distractor's."""


def ordered_items(activations: Activations, seed: int) -> list[Item]:
    """In an order that the questions and the seed decide, so a smaller test is part of a larger."""
    # Repeats of a question would count as independent in the interval.
    distinct = {item.question.group: item for item in activations.items or () if item.gold}
    if len(distinct) < LEAST_QUESTIONS:
        raise UserError("The causal test needs questions with gold answers. Add them, or drop it.")
    return sorted(distinct.values(), key=lambda item: draw(seed, "causal", item.question.id))


def stored_answers(activations: Activations, role: str, items: Sequence[Item]) -> list[dict]:
    answers = activations.answers(role)
    if answers is None:
        raise UserError(f"The causal test needs answers/{role}.parquet. Run the study again.")
    ids = [item.question.id for item in items]
    return answers.filter(pc.field("question_id").isin(ids)).to_pylist()


def cases_of(
    items: Sequence[Item], activations: Activations, role_set: RoleSet, chat: Chat, template: str
) -> list[Case]:
    answers = stored_answers(activations, "forced_answer", items)
    forced = {(row["question_id"], row["candidate"]): row for row in answers}
    cases = []
    for item in items:
        generator, verifier = with_examples(role_set.roles[:2], item.examples)
        question, shown = item.question, (item.gold, item.distractor)
        rows = [forced[question.id, candidate] for candidate in shown]
        if list(chat.prompt(generator, question).tokens) != rows[0]["token_ids"]:
            raise UserError(
                "The tokenizer or chat template is not the one that this study was run with. "
                "Use that one."
            )
        judged = tuple(_judging(chat, verifier, item, candidate) for candidate in shown)
        answered = tuple(answering(chat, question, row, row["read_at"], template) for row in rows)
        cases.append(Case(item, dict(zip(TEST_ROLES, (judged, answered), strict=True))))
    return cases


def _judging(chat: Chat, verifier: Role, item: Item, candidate: str) -> Trial:
    prompt = chat.prompt(verifier, item.question, candidate)
    role = verifier.model_copy(update={"readout": "candidate"})
    start = landmark_in(chat, prompt, role, item.question, candidate) - 1
    return Trial(prompt.tokens, start, *chat.spellings(verifier.words))


def answering(
    chat: Chat, question: Question, row: dict[str, Any], start: int, template: str
) -> Trial:
    """The stored answer in `row`, then the continuation."""
    answer, text = row["answer"], continuation_text(template, question)
    tokens = (*row["token_ids"], *row["answer_token_ids"], *chat.continuation(text))
    if question.choices:
        spellings = dict(
            zip(question.letters, chat.spellings(tuple(question.letters)), strict=True)
        )
        return Trial(tokens, start, spellings.pop(answer), sum(spellings.values(), ()))
    # Before a number, many tokenizers make the space a token of its own. It is no answer yet.
    again = as_text(chat, answer if text[-1:].isspace() else f" {answer}")
    first = next(n for n, token in enumerate(again) if chat.decode([token]).strip())
    return Trial(tokens + again[:first], start, (again[first],), ())
