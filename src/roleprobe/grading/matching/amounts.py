"""The numbers in a text, in digits or words, each with its unit."""

import re
from fractions import Fraction
from typing import NamedTuple

from roleprobe.grading.matching.vocabulary import CARDINALS, MEASURES, ORDINALS, SCALES

UNITS = {
    name: (measure, Fraction(size))
    for measure, sizes in MEASURES.items()
    for size, names in sizes.items()
    for name in names.split()
}
SIGN = r"(?P<minus>(?<![\w)%°])-[€£¥₹]?|\b(?:minus|negative) )?"
IN_DIGITS = re.compile(
    SIGN + r"(?<![A-Za-z\d^_])(?<!\^[-{])(?:(?P<whole>\d{1,9}) (?=\d{1,9}/\d))?"
    r"(?P<digits>\d{1,3}(?: \d{3})++(?![\d/])(?:[.,]\d++)?|\d++(?:[.,:']\d++)*+|(?<!\.)\.\d++)"
    r"(?: ?/ ?(?P<denominator>\d{1,30}+)(?![./]\d))?"
    r"(?:(?:e| ?(?:[x×*]|\\times|\\cdot) ?10\^\{?)(?P<exponent>[-+]?\d{1,3}+)\}?)?"
    rf"(?:st|nd|rd|th)?(?P<scales>(?: ?(?:{'|'.join(SCALES)})(?![a-z]))*+)(?P<k>(?-i:k)\b)?",
    re.IGNORECASE,
)
NUMBER_WORD = "|".join(sorted([*CARDINALS, *ORDINALS, *SCALES, "half", "quarter"], key=len)[::-1])
IN_WORDS = re.compile(
    rf"{SIGN}\b(?P<words>(?:{NUMBER_WORD})s?\b"
    r"(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and | and a )"
    rf"(?!seconds?\b)(?:{NUMBER_WORD})s?\b)*+)",
    re.IGNORECASE,
)
UNIT = re.compile(
    r"[ -]?(?:(?:°|degrees?) ?([CF])(?![a-z])|(?:degrees? )?(%|per cent|[a-z./]++))", re.IGNORECASE
)
RESPELT = {
    r"\b(AD|BCE?|CE) (\d+)\b": r"\2 \1",
    r"miles (?:per|an) hour": "mph",
    r"(?:km|kilomet(?:re|er)s) (?:per|an) hour": "km/h",
    r"met(?:re|er)s per second": "m/s",
}
LATEX_FRACTION = re.compile(r"(?:(?<=\d) ?)?\\frac ?(?:\{(-?\d+)\}|(\d)) ?(?:\{(\d+)\}|(\d))")


class Amount(NamedTuple):
    values: tuple[Fraction, ...]
    """The likelier reading first: 1.234 may be German for 1234. Empty for a time or a version."""
    decimals: int
    scale: int
    unit: tuple[str, Fraction] | None
    start: int
    end: int
    """Past its unit, if it has one."""


def with_plain_fractions(text: str) -> str:
    """Of numbers, and of units. An era stands after its year."""

    def written_out(match: re.Match[str]) -> str:
        space = " " * text[: match.start()][-1:].isdigit()
        return f"{space}{match[1] or match[2]}/{match[3] or match[4]}"

    for pattern, unit in RESPELT.items():
        text = re.sub(pattern, unit, text)
    return LATEX_FRACTION.sub(written_out, text)


def amounts_in(text: str) -> list[Amount]:
    """Words count only where there are no digits, since "one" and "second" mean other things."""
    amounts = [_amount(match, *_from_digits(match)) for match in IN_DIGITS.finditer(text)]
    return amounts or [_amount(m, _from_words(m["words"]), 0, 1) for m in IN_WORDS.finditer(text)]


def _amount(match: re.Match[str], values: list[Fraction], decimals: int, scale: int) -> Amount:
    text, end = match.string, match.end()
    unit = None
    if after := UNIT.match(text, end):
        name = f"°{after[1]}" if after[1] else after[2].replace(".", "").replace(" ", "")
        spellings = (name, name.lower(), name.lower().removesuffix("s"))
        unit = next(filter(None, map(UNITS.get, spellings)), None)
        if text[end] == name == "s" and match[0].endswith("0"):  # A decade.
            unit, values = None, []
        end = after.end() if unit else end
    if text[: match.start()] == "- ":  # A bullet, or a sign.
        values += [-value for value in values]
    sign = -1 if match["minus"] or re.match(r"[^,.;]{0,16} below zero", text[end:]) else 1
    return Amount(
        tuple(sign * scale * v for v in values), decimals, scale, unit, match.start(), end
    )


def _from_digits(match: re.Match[str]) -> tuple[list[Fraction], int, int]:
    readings = _readings(match["digits"].replace(" ", "").replace("'", ""))
    denominator = int(match["denominator"] or 1)
    factor = Fraction(10) ** int(match["exponent"] or 0)
    values = [
        (int(match["whole"] or 0) + Fraction(reading) / denominator) * factor
        for reading in readings
        if denominator
    ]
    scale = 1000 if match["k"] else 1
    for word in re.findall("|".join(SCALES), match["scales"].lower()):
        scale *= SCALES[word]
    is_decimal = readings and denominator == factor == scale == 1
    return values, len(readings[0].partition(".")[2]) if is_decimal else 0, scale


def _readings(digits: str) -> list[str]:
    """With a point for the decimal mark, and no grouping."""
    if len(digits) > 300:
        return []
    readings = []
    if re.fullmatch(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+)(?:\.\d+)?", digits):
        readings.append(digits.replace(",", ""))
    if re.fullmatch(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?", digits):
        readings.append(digits.replace(".", "").replace(",", "."))
    return list(dict.fromkeys(readings))


def _from_words(text: str) -> list[Fraction]:
    """Empty where the words are several numbers, as in "nineteen eighty"."""
    *words, last = re.split("[ -]", text.lower())
    part = {"half": 2, "quarter": 4, **ORDINALS}.get(last.removesuffix("s"), 0)
    if words[-2:] == ["and", "a"] and part:
        return [value + Fraction(1, part) for value in _from_words(" ".join(words[:-2]))]
    if part and (
        last.removesuffix("s") not in ORDINALS or (words and CARDINALS.get(words[-1], 20) < 20)
    ):
        return [value / part for value in _from_words(" ".join(words or ["one"]))]
    total = group = 0
    for word in (*words, last):
        if word in SCALES:
            group = (group or 1) * SCALES[word]
            total, group = (total + group, 0) if SCALES[word] >= 1000 else (total, group)
        elif (value := (CARDINALS | ORDINALS).get(word)) is not None:
            if group % (10 if value < 10 else 100) or (group % 100 == 10):
                return []
            group += value
        elif word != "and":
            return []
    return [Fraction(total + group)]
