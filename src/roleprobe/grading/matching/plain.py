"""A reply's final answer, without its markup."""

import re
import unicodedata

from roleprobe.grading.boxes import boxed
from roleprobe.grading.matching.doubt import casts_doubt

SYMBOLS = str.maketrans({"−": "-", "–": "-", "‐": "-", "⁄": "/", "’": "'", "。": ". ", "、": ", "})
MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<!\d)\*\*|\*\*(?!\d)|`", ""),
        (r"\\(?:text(?:bf|it|rm)?|mathrm|mathbf|mbox) ?\{([^{}]*+)\}", r" \1 "),
        (r"\\(?:left|right|displaystyle)(?![a-z])|,?\\!(?=\d{3})|\\!|\\?\$|(?<!\\)\\[][()]", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad", " "),
        (r"\{,\}", ","),
        (r"\\%", "%"),
        (r" ?\^ ?(?:\\circ|\{\\circ\})", "°"),
        (r"\\[dt]frac", r"\\frac"),
        (r"[ \t]++", " "),
    )
]
ANNOUNCED = re.compile(
    r"(?:(?<!\S)####|\banswer(?: is\b|[ *]*+:)|答案[是为:：])[ :*]*+\s*+([^\n]*+)", re.IGNORECASE
)
SENTENCE_END = re.compile(r"[.!?]\s|\n")


def plain(text: str) -> str:
    if not text.isascii():
        # NFKC alone would turn 10² into 102, and 1½ into 11/2.
        text = re.sub("[⁰¹²³⁴-⁹⁻]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
        text = unicodedata.normalize("NFKC", text).translate(SYMBOLS)
    for pattern, replacement in MARKUP:
        text = pattern.sub(replacement, text)
    return text.strip()


def final_answers(reply: str) -> list[tuple[str, bool]]:
    """What a reply boxes or announces last, or else all of it. Several if it offers a choice.

    Each comes with whether the words that lead up to it hedge or negate it.
    """
    if boxes := boxed(reply):
        start = max(reply.rfind(command) for command in ("\\boxed", "\\fbox", "\\framebox"))
        opening = _sentence_before(reply, start)
        if not (earlier := boxed(opening)):
            return [(plain(boxes[-1]), casts_doubt(opening))]
        if re.search(r"\bor\b", opening):
            return [(plain(box), False) for box in (*earlier[-5:], boxes[-1])]
        return [(plain(", ".join(dict.fromkeys([*earlier, boxes[-1]]))), False)]
    if announced := [match for match in ANNOUNCED.finditer(reply) if match[1].strip()]:
        last = announced[-1]
        return [(plain(last[1]), casts_doubt(_sentence_before(reply, last.start())))]
    return [(plain(reply), False)]


def _sentence_before(text: str, position: int) -> str:
    return SENTENCE_END.split(text[max(position - 500, 0) : position])[-1]
