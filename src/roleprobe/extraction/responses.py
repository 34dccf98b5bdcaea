"""Answers that the model gave earlier, as an evaluation log holds them."""

import math
import re
from typing import Any

from roleprobe.extraction.requests import Read, Task, Tokens
from roleprobe.questions.grading import extract_answer
from roleprobe.questions.question import Question

WRAPPING = " \t\r\n*_`$.:()[]\"'"
LEADING_LETTER = re.compile(r"[\s*(\[]*([A-Z])[*]*(?:[).:\]](?!\w)|\s*\n)")
STATED_LETTER = re.compile(
    r"(?:(?i:answer)(?:\s+is)?[\s:*]+(?i:option\s+)?|\\boxed\{(?:\\text\{)?)[(\[]?([A-Z])"
    r"(?![\w']| [a-z]|[)\]]?(?:,|/| or| and) ?[(\[]?[A-Z]\b)"
)


def given_answer(question: Question) -> str:
    """The letter that a response chooses, or an open one's text. Empty where it gives none."""
    response = (question.response or "").strip()
    if not question.choices:
        return response if "\n" in response else extract_answer(response)
    letters, bare = list(question.letters), response.strip(WRAPPING)
    if bare in letters:
        return bare
    # Exact before loose, since options may differ only in case or punctuation.
    for same in (str.strip, lambda text: text.strip(WRAPPING).casefold()):
        texts = [same(text) for text in question.choices]
        if same(response) and same(response) in texts:
            return letters[texts.index(same(response))]
    leading = LEADING_LETTER.match(response)
    found = STATED_LETTER.findall(response)[-1:] or [leading[1] if leading else bare.upper()]
    return found[0] if found[0] in letters else ""


def confidence_in(before: Tokens, answer: Tokens) -> Task[dict[str, Any]]:
    """The figures that the model would have had, had it written `answer` now."""
    readings = yield [Read(before + answer[:n], scored=(token,)) for n, token in enumerate(answer)]
    chances, margins, entropies = [], [], []
    for token, reading in zip(answer, readings, strict=True):
        odds = reading.next_token
        best, second, *_ = odds.top_probabilities
        chances += odds.probabilities
        margins.append(chances[-1] - (second if odds.top_tokens[0] == token else best))
        entropies.append(odds.entropy)
    return {
        "top_probability": math.prod(chances),
        "margin": min(margins, default=1.0),
        "entropy": None if None in entropies else max(entropies, default=0.0),
    }
