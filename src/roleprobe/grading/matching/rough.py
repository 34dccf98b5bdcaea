"""A rough match of words and last numbers, for choosing distractors. It grades nothing.

A change here changes studies' distractors, and so what their cached prompts hold.
"""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])-?\.\d+")
YEAR = re.compile(r"\d{4}")
MONTHS = {
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
}
ARTICLES = {"a", "an", "the"}
FILLERS = {"in", "on", "at", "from", "to", "about", "around", "approximately"}
NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    )
}


def normalised_words(text: str) -> list[str]:
    """Words without case, accents, punctuation or articles."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = [NUMBER_WORDS.get(word, word) for word in re.findall(r"\w+", plain.casefold())]
    return [word for word in words if word not in ARTICLES] or words


def as_number(text: str) -> Decimal | None:
    text = text.strip().removeprefix("+")
    return Decimal(text.replace(",", "")) if NUMBER.fullmatch(text) else None


def overlaps(answer: str, accepted: Sequence[str]) -> bool:
    return any(_contains(answer, form) or _contains(form, answer) for form in accepted)


def _contains(answer: str, form: str) -> bool:
    if (number := as_number(form)) is not None:
        return number == stated_number(answer)
    words, wanted = normalised_words(answer), normalised_words(form)
    # The right year is a less exact answer than the date, but no error.
    if MONTHS & set(wanted) and YEAR.fullmatch(" ".join(words)):
        return words[0] in wanted
    words, wanted = _essentials(words), _essentials(wanted)
    return bool(wanted) and any(
        words[start : start + len(wanted)] == wanted for start in range(len(words))
    )


def _essentials(words: list[str]) -> list[str]:
    """Without filler words or a plural s."""
    kept = [word for word in words if word not in FILLERS] or words
    return [word.removesuffix("s") if len(word) > 3 and word.isalpha() else word for word in kept]


def stated_number(text: str) -> Decimal | None:
    """The last number of the result."""
    if found := NUMBER.findall(text.rpartition("=")[2]):
        return as_number(found[-1])
    spelled = [word for word in normalised_words(text) if word.isdecimal()]
    return Decimal(spelled[-1]) if spelled else None
