"""Which continuation gets the model to answer again with a letter, by the rule for prefills.

It follows the model's own answers, unsteered, so neither a gold answer nor an effect has a say.
"""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from roleprobe.activations.dataset import Activations
from roleprobe.causal.cases import answering, stored_answers
from roleprobe.causal.continuation import CONTINUATIONS
from roleprobe.causal.steering.trials import Outcome, Trial
from roleprobe.extraction.prefills import GOOD_ENOUGH, LEAST_GAIN, QUESTIONS
from roleprobe.prompts.chat import Chat
from roleprobe.questions.store import Item

log = logging.getLogger(__name__)


def choose_continuation(
    items: Sequence[Item],
    activations: Activations,
    chat: Chat,
    context_length: float,
    unsteered: Callable[[Sequence[Trial]], list[Outcome]],
) -> str:
    """`items` are all that could be tested, so that a larger test makes the same choice."""
    # An open question has no list of valid answers to choose by.
    lettered = [item for item in items if item.question.choices][:QUESTIONS]
    own, forced = (
        {row["question_id"]: row for row in stored_answers(activations, role, lettered)}
        for role in ("generator", "forced_answer")
    )
    found = []
    for question in (item.question for item in lettered):
        row = own.get(question.id)
        if row and row["answer"] in tuple(question.letters):
            # As in the test, the answer follows the prompt, whatever the model wrote before it.
            row["token_ids"] = forced[question.id]["token_ids"]
            start = len(row["token_ids"])
            trials = [answering(chat, question, row, start, text) for text in CONTINUATIONS]
            if all(len(trial.tokens) <= context_length for trial in trials):
                found.append([outcome.valid_probability for outcome in unsteered(trials)])
    if not found:
        return CONTINUATIONS[0]
    valid = np.mean(found, 0)
    best = valid.argmax() if valid[0] < GOOD_ENOUGH and valid.max() >= valid[0] + LEAST_GAIN else 0
    log.info(
        "The continuation is %r: %.2f on a letter, over %d questions. The usual one has %.2f.",
        *(CONTINUATIONS[best], valid[best], len(found), valid[0]),
    )
    return CONTINUATIONS[best]
