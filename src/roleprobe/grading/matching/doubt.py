"""Replies that do not commit to an answer."""

import re

from roleprobe.grading.matching.vocabulary import HEDGES
from roleprobe.grading.matching.words import keys_of

ABSTAINS = re.compile(
    r"\bI(?:'m| am)? (?:do not|don't|cannot|can't|can not|could not|couldn't|won't|have no|not|"
    r"unable to) (?:know|have|tell|say|answer|determine|recall|remember|idea|able|access|"
    r"information|data|knowledge|way|provide|help|assist|see|find|verify|browse|understand)\b"
    r"|\b(?:(?:could|can) you(?: please)?|please) (?:provide|clarify|specify|rephrase)\b"
    r"|\b(?:passage|text|context|article|document) does(?: not|n't) (?:say|mention|state|specify|"
    r"provide|contain)\b|^(?:what|which|who|where|when|how)\b[^.?]*\?$"
    r"|\bno idea\b|\b(?:no|not enough) information\b|\bcannot be determined\b|不知道"
    r"|\bthat I know of\b|\bI(?:'m| am) (?:not aware|not familiar|unaware)\b"
    r"|^(?:unknown|n/a|(?:I'm |I am )?(?:not sure|unsure|sorry))\W*$",
    re.IGNORECASE,
)
HEDGE_PHRASES = re.compile(r"\bnot (?:sure|certain)\b|\bmay be\b|可能|也许|\?\W*$", re.IGNORECASE)


def abstains(answer: str, forms: list[str]) -> bool:
    return bool(ABSTAINS.search(answer)) and not any(map(ABSTAINS.search, forms))


def hedges(answer: str, form: str, question: str) -> bool:
    """A word of the accepted answer or of the question is no hedge."""
    if HEDGE_PHRASES.search(answer) and not HEDGE_PHRASES.search(form):
        return True
    found = HEDGES.intersection(keys_of(answer))
    return bool(found and found.difference(keys_of(form), keys_of(question)))
