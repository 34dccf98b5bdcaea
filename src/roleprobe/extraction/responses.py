"""Answers that the model gave earlier, as an evaluation log holds them."""

import math
from collections.abc import Sequence
from typing import Any

from roleprobe.engine.requests import NextToken, Read, Task, Tokens
from roleprobe.grading.grade import extract_answer
from roleprobe.questions.question import Question


def given_answer(question: Question) -> str:
    """The letter that a response chooses, or an open one's text. Empty where it gives none."""
    response = (question.response or "").strip()
    if question.choices:
        return response if response in list(question.letters) else ""
    return answer_in(response)


def answer_in(reply: str) -> str:
    return reply.strip() if "\n" in reply.strip() else extract_answer(reply)


def confidence_in(before: Tokens, answer: Tokens) -> Task[dict[str, Any]]:
    """The figures that the model would have had, had it written `answer` now."""
    readings = yield [Read(before + answer[:n], scored=(token,)) for n, token in enumerate(answer)]
    return confidence_of(answer, [reading.next_token for reading in readings])


def confidence_of(answer: Tokens, next_tokens: Sequence[NextToken]) -> dict[str, Any]:
    chances: list[float] = []
    margins, entropies = [], []
    for token, odds in zip(answer, next_tokens, strict=True):
        best, second, *_ = odds.top_probabilities
        chances += odds.probabilities
        margins.append(chances[-1] - (second if odds.top_tokens[0] == token else best))
        entropies.append(odds.entropy)
    return {
        "top_probability": math.prod(chances),
        "margin": min(margins, default=1.0),
        "entropy": None if None in entropies else max(filter(None, entropies), default=0.0),
    }
