"""What the model answered and how sure it was, as columns of `answers/<role>.parquet`."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from roleprobe.engine.requests import NextToken, Tokens, Written
from roleprobe.grading.answer import find_answer
from roleprobe.prompts.chat import Chat
from roleprobe.questions.question import Question

QUESTIONS_KEPT = 256
# Keeps the shares defined where no valid answer has any probability.
LEAST_MASS = 1e-30


@lru_cache(QUESTIONS_KEPT)
def question_columns(question: Question) -> dict[str, Any]:
    return {
        "question_id": question.id,
        "group": question.group,
        "subject": question.subject,
        "options": len(question.choices),
    }


def greedy_word(chat: Chat, words: tuple[str, ...], next_token: NextToken) -> str:
    """The valid answer that the model would write next. Empty if it would write something else."""
    spelt = zip(words, chat.spellings(words), strict=True)
    return next((word for word, tokens in spelt if next_token.top_tokens[0] in tokens), "")


def chosen_word(
    chat: Chat, words: tuple[str, ...], next_token: NextToken, given: str | None
) -> tuple[dict[str, int], dict[str, Any]]:
    """The given answer, or else the most probable valid one, counting all its spellings."""
    spellings = chat.spellings(words)
    by_token = dict(zip(sum(spellings, ()), next_token.probabilities, strict=True))
    mass = [sum(map(by_token.__getitem__, tokens)) for tokens in spellings]
    total = sum(mass) + LEAST_MASS * len(mass)
    shares = [(own + LEAST_MASS) / total for own in mass]
    best = words.index(given) if given else shares.index(max(shares))
    likeliest = [max(tokens, key=by_token.__getitem__) for tokens in spellings]
    top_tokens = [*map(chat.token_text, next_token.top_tokens)]
    return dict(zip(words, likeliest, strict=True)), {
        "answer": words[best],
        "status": "answered",
        "reply": chat.token_text(likeliest[best]),
        "probabilities": mass,
        "valid_probability": sum(mass),
        "greedy_token": top_tokens[0],
        "top_tokens": top_tokens,
        "top_token_probabilities": next_token.top_probabilities,
        "top_probability": shares[best],
        "margin": shares[best] - max(shares[:best] + shares[best + 1 :]),
        "entropy": -sum(share * math.log(share) for share in shares),
    }


def written_answer(chat: Chat, written: Written) -> dict[str, Any]:
    reply = chat.decode(written.answer)
    found = find_answer(reply, tags=chat.tags)
    return {
        "answer": found.text,
        "status": found.status,
        "reply": reply,
        "greedy_token": chat.decode(written.answer[:1]),
        "top_probability": written.probability,
        "margin": written.margin,
        "entropy": written.entropy,
    }


def confidence_of(answer: Tokens, next_tokens: Sequence[NextToken]) -> dict[str, Any]:
    """The figures that the model would have had, had it written `answer` now."""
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
