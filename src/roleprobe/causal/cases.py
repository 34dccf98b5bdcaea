"""The questions that are tested, each with its prompts for the gold answer and the distractor."""

import logging
from dataclasses import dataclass

import pyarrow.compute as pc

from roleprobe.activations.dataset import Activations
from roleprobe.causal.continuation import continuation_text
from roleprobe.causal.settings import LEAST_QUESTIONS, TEST_ROLES, Causal
from roleprobe.causal.steering.trials import Trial
from roleprobe.errors import UserError
from roleprobe.extraction.question_runner import with_examples
from roleprobe.extraction.spelling import as_text, landmark_in
from roleprobe.files.hashing import draw
from roleprobe.probes.rows import Roles
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role, RoleSet
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    item: Item
    fold: int
    trials: dict[str, tuple[Trial, ...]]
    """By tested role: the gold answer's, then the distractor's."""


def choose_cases(
    activations: Activations, roles: Roles, role_set: RoleSet, chat: Chat, settings: Causal
) -> list[Case]:
    """In an order that the questions and the seed decide, so a smaller test is part of a larger."""
    # Repeats of a question would count as independent in the interval.
    distinct = {item.question.group: item for item in activations.items or () if item.gold}
    items = sorted(distinct.values(), key=lambda i: draw(settings.seed, "causal", i.question.id))
    if len(items) < LEAST_QUESTIONS:
        raise UserError("The causal test needs questions with gold answers. Add them, or drop it.")
    if len(items) < settings.questions:
        log.warning("The causal test uses all %d distinct questions of the study.", len(items))
    items = items[: settings.questions]
    folds = dict(roles["verifier"].keys("question_id", "fold"))
    answers = activations.answers("forced_answer")
    if answers is None:
        raise UserError("The causal test needs answers/forced_answer.parquet. Run the study again.")
    answers = answers.filter(pc.field("question_id").isin([item.question.id for item in items]))
    forced = {(row["question_id"], row["candidate"]): row for row in answers.to_pylist()}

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
        answered = tuple(_answering(chat, item, row, settings.continuation) for row in rows)
        cases.append(
            Case(item, folds[question.id], dict(zip(TEST_ROLES, (judged, answered), strict=True)))
        )
    return cases


def _judging(chat: Chat, verifier: Role, item: Item, candidate: str) -> Trial:
    prompt = chat.prompt(verifier, item.question, candidate)
    role = verifier.model_copy(update={"readout": "candidate"})
    start = landmark_in(chat, prompt, role, item.question, candidate) - 1
    return Trial(prompt.tokens, start, *chat.spellings(verifier.words))


def _answering(chat: Chat, item: Item, row: dict, template: str) -> Trial:
    question, candidate = item.question, row["candidate"]
    text = continuation_text(template, question)
    tokens = (*row["token_ids"], *row["answer_token_ids"], *chat.continuation(text))
    if question.choices:
        spellings = dict(
            zip(question.letters, chat.spellings(tuple(question.letters)), strict=True)
        )
        return Trial(tokens, row["read_at"], spellings.pop(candidate), sum(spellings.values(), ()))
    # Before a number, many tokenizers make the space a token of its own. It is no answer yet.
    again = as_text(chat, candidate if text[-1:].isspace() else f" {candidate}")
    first = next(n for n, token in enumerate(again) if chat.decode([token]).strip())
    return Trial(tokens + again[:first], row["read_at"], (again[first],), ())
