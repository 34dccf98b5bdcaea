"""Grading an open answer: right, wrong, or None where that is unclear."""

from collections.abc import Sequence

from roleprobe.grading.answer import find_answer
from roleprobe.grading.boxes import boxed
from roleprobe.grading.matching import dates, formulas, numbers, phrases, yes_no
from roleprobe.grading.matching.doubt import abstains, hedges
from roleprobe.grading.matching.plain import plain
from roleprobe.grading.reading.open_answer import MAX_CHARACTERS, SUBSTANCE


def grade(reply: str, accepted: str | Sequence[str], question: str = "") -> bool | None:
    """Whether `reply` gives one of the `accepted` answers.

    None where it gives no answer, or hedges, negates or lists guesses so that the grade is unclear.
    """
    written = [accepted] if isinstance(accepted, str | int | float) else accepted
    forms = [form for form in (plain(str(form)) for form in written) if form]
    whole, question = plain(reply), plain(question)
    if whole in forms:
        return True
    if not forms:
        return None
    answer = find_answer(reply).text
    return _grade(plain(", ".join(dict.fromkeys(boxed(answer))) or answer), forms, question)


def _grade(answer: str, forms: list[str], question: str) -> bool | None:
    if answer in forms:
        return True
    if len(answer) > MAX_CHARACTERS or not SUBSTANCE.search(answer) or abstains(answer, forms):
        return None
    if all(map(numbers.is_amount, forms)) and not numbers.holds_a_number(answer):
        return None
    grades = set()
    for form in forms:
        grades.add(result := _compare(answer, form, forms, question))
        if result:
            return None if hedges(answer, form, question) else True
    return None if None in grades else False


def _compare(answer: str, form: str, forms: list[str], question: str) -> bool | None:
    if len(form) > MAX_CHARACTERS:
        return False
    if yes_no.is_yes_or_no(form):
        return yes_no.compare(answer, form)
    if dates.is_date(form):
        return dates.compare(answer, form, question)
    if numbers.is_amount(form):
        return numbers.compare(answer, form, question)
    if formulas.is_formula(form):
        return formulas.compare(answer, form)
    return phrases.compare(answer, form, forms, question)
