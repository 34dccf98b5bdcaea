"""An accepted answer that is a number, perhaps with a unit."""

import re
from fractions import Fraction
from functools import lru_cache

from roleprobe.grading.matching import formulas
from roleprobe.grading.matching.amounts import Amount, amounts_in, with_plain_fractions
from roleprobe.grading.matching.dates import years_for_dates
from roleprobe.grading.matching.equal_amounts import same_amount
from roleprobe.grading.matching.vocabulary import (
    BOUNDS,
    CONCLUSIONS,
    CONNECTIVES,
    FILLERS,
    NEGATIONS,
)
from roleprobe.grading.matching.words import keys_of, words_of

BOUND_BEFORE = re.compile(rf"(?<![a-z])(?:{BOUNDS}) ?\W?$", re.IGNORECASE)
LISTED = re.compile(r"\s?[-,/]\s?|\W*(?:\w+\W+)?(?:or|to|and|oder|ou)\W*|\w?[或到至]")
SENTENCES = re.compile(r"(?<=[.!])\s+|\n")
ASIDE_OR_CITATION = re.compile(r"(?<=\s)\((?!or\b)[^()]*[a-z]{2}[^()]*\)|\[\d\d?\](?=[.[]|$)")
CALCULATION = re.compile(r"\\[a-z]|[π√]|[\d)] ?[+*×^÷] ?[\d({-]|\d [-x] \d|\d[a-fijnp-rt-z]\b")


def is_amount(form: str) -> bool:
    return _accepted(form) is not None


def holds_a_number(answer: str) -> bool:
    return bool(amounts_in(answer) or CALCULATION.search(answer))


def compare(answer: str, form: str, question: str) -> bool | None:
    accepted = _accepted(form)
    assert accepted is not None
    wanted, noun = accepted
    text = _result_part(answer, is_year=bool(re.fullmatch(r"\D*\d{4}\D*", form)))
    if wanted.values[0].denominator > 1:
        text = re.sub(r"(?<=\d) (?:out of|over|in) (?=\d)", "/", text)
    amounts = amounts_in(text)
    last = (formulas.formulas_in(text, "") or [""])[-1]
    if CALCULATION.search(last) and not is_amount(last):
        # Repeating the sum that was asked is no answer.
        is_asked = last.replace(" ", "") in question.replace(" ", "")
        return None if is_asked else formulas.compare(text, _in_latex(wanted.values[0]))

    grades = {amount: same_amount(amount, wanted, question) for amount in amounts}
    affirmed = [amount for amount in amounts if not _is_negated(text, amount)]
    if all(result is False for result in grades.values()):
        return None if amounts and not affirmed else False
    stated = _stated(text, affirmed, question)
    if len(results := {grades[amount] for amount in stated}) != 1:
        return None if results else False
    if results == {True}:
        if BOUND_BEFORE.search(text[: stated[-1].start]):
            return None
        other_noun = _noun_after(text, stated[-1])
        if noun and other_noun and other_noun not in (*keys_of(form), *keys_of(question)):
            return None
    return results.pop()


@lru_cache(maxsize=256)
def _accepted(form: str) -> tuple[Amount, str] | None:
    """The amount and what it counts. None for a name such as "Apollo 11" or "50 Cent"."""
    text = with_plain_fractions(form).removeprefix("+")
    text = text[1:-1] if re.fullmatch(r"\[[^][,]*\]", text) else text
    amounts = amounts_in(text)
    if len(amounts) != 1 or not amounts[0].values:
        return None
    (amount,) = amounts
    before, after = text[: amount.start], text[amount.end :]
    is_name = re.search(r"[A-Z][a-z]", after)
    if is_name or not FILLERS.issuperset(before.lower().strip("€£¥₹~ ").split()):
        return None
    if not re.fullmatch(r"(?:\^\d)?°?(?:[ -][^\W\d]{2,}| [A-Z]|[^\W\x00-\x7f]+){0,3}\.?", after):
        return None
    return amount, _noun_after(text, amount)


def _result_part(answer: str, is_year: bool) -> str:
    text = with_plain_fractions(answer)
    if is_year:
        text = years_for_dates(text)
    if not re.search(r"\bor\b", text):
        # In a worked answer, each earlier line has a claim and a reason of its own.
        claim, *reasons = re.split(r",? (?:because|since) ", text.rpartition("\n")[2])
        if reasons and holds_a_number(claim):
            text = claim
        *working, result = re.split(r"[=≈]|\bequals\b", text)
        if working and holds_a_number(result):
            # In "= 48 kg in 3 bags", the result ends before the bags.
            first, *_ = re.split(r"(?<=[a-z]{2}) (?:in|of|for|than|per|out) ", result)
            is_whole = CONCLUSIONS.isdisjoint(keys_of(result)) and not re.search(r"[.,]\s", result)
            text = first if is_whole and holds_a_number(first) else result
    without_asides = ASIDE_OR_CITATION.sub("", text)
    return without_asides if amounts_in(without_asides) else text


def _stated(text: str, amounts: list[Amount], question: str) -> list[Amount]:
    """The amounts that may be the reply's answer, and not its working."""
    for first, second in zip(amounts[-2:], amounts[-2:][1:], strict=False):
        if LISTED.fullmatch(text[first.end : second.start]):
            return amounts
    given = {amount.values for amount in amounts_in(with_plain_fractions(question))}
    fresh = [amount for amount in amounts if amount.values not in given] or amounts
    if len(fresh) < 2:
        return fresh
    # A worked answer ends in its result: after "so", or in a last sentence of its own.
    closing = keys_of(re.split(r"[.;]\s", text[fresh[-2].end :].strip())[-1])
    is_own_sentence = re.search(r"[.!]\s|\n", text[fresh[-2].end : fresh[-1].start])
    is_first_alone = not keys_of(text[: fresh[0].start]) and re.match(
        r"[.,]?\s*\n|[.,]\s", text[fresh[0].end :]
    )
    # "There are 42 jars. Each row has 7." opens with what was asked, and ends in a detail.
    asked = set(keys_of(SENTENCES.split(question)[-1])) - CONNECTIVES
    echoes = [len(asked.intersection(keys_of(sentence))) for sentence in SENTENCES.split(text)]
    is_detail = echoes[0] > echoes[-1]
    concludes = (is_own_sentence and not is_detail) or not CONCLUSIONS.isdisjoint(closing)
    return fresh[-1:] if concludes and not is_first_alone else fresh


def _is_negated(text: str, amount: Amount) -> bool:
    before = text[max(amount.start - 20, 0) : amount.start]
    return (
        bool(re.search(r"\w\W?\s?$", before))
        and before.rstrip()[-1] not in ",.;"
        and not NEGATIONS.isdisjoint(keys_of(before)[-1:])
    )


def _noun_after(text: str, amount: Amount) -> str:
    following = words_of(text[amount.end :])[:1]
    if amount.unit or not following or following[0].gap.strip(" -"):
        return ""
    return "" if following[0].key in CONNECTIVES else following[0].key


def _in_latex(value: Fraction) -> str:
    return (
        str(value)
        if value.denominator == 1
        else rf"\frac{{{value.numerator}}}{{{value.denominator}}}"
    )
