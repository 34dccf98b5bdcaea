"""An accepted answer that is a date."""

import re

from roleprobe.grading.matching.vocabulary import FILLERS, MONTHS, NEGATIONS
from roleprobe.grading.matching.words import keys_of

MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
YEAR = r"(?P<year>\d{3,4})\b"
SPELLINGS = [
    re.compile(rf"\b{pattern}", re.IGNORECASE)
    for pattern in (
        rf"{DAY}\.? (?:of )?{MONTH}(?: ?,? ?{YEAR})?",
        rf"{MONTH} (?:the )?{DAY}(?: ?,? ?{YEAR})?",
        rf"{MONTH},? (?:of )?{YEAR}",
        r"(?P<year>\d{4})[-/](?P<month>0[1-9]|1[0-2])[-/](?P<day>\d\d)\b",
    )
]
IN_DIGITS = re.compile(r"\b(\d\d?)[/.-](\d\d?)[/.-](\d{4})\b")
PARTS = r"(?:(?:day|month|year),? (?:and )?)"
ASKS_FOR_PARTS = re.compile(rf"\b(?:what|which|exact|the(?= {PARTS}{{2}})) {PARTS}++")
Date = dict[str, int]


def is_date(form: str) -> bool:
    found, rest = dates_in(form)
    return bool(IN_DIGITS.fullmatch(form)) or (
        len(found) == 1 and FILLERS.issuperset(keys_of(rest))
    )


def compare(answer: str, form: str, question: str) -> bool | None:
    """A less exact date is no error, if it has the year and all that the question asks for."""
    asking = ASKS_FOR_PARTS.search(re.sub(r"[?.]|$", " ", question.lower()))
    asked = set(re.findall("day|month", asking[0])) if asking else set()
    if not (digits := IN_DIGITS.fullmatch(form)):
        return _agrees(answer, dates_in(form)[0][0], asked)
    first, second, year = map(int, digits.groups())
    if said := {tuple(map(int, parts)) for parts in IN_DIGITS.findall(answer)}:
        is_alone = len(said) == 1 and NEGATIONS.isdisjoint(keys_of(answer))
        return (is_alone or None) if (first, second, year) in said else False
    orders = {(day, month) for day, month in ((first, second), (second, first)) if month <= 12}
    grades = {_agrees(answer, {"day": d, "month": m, "year": year}, asked) for d, m in orders}
    return grades.pop() if len(grades) == 1 else None


def _agrees(answer: str, wanted: Date, asked: set[str]) -> bool | None:
    found, rest = dates_in(re.sub(r"\([^()]*\)", "", answer).strip() or answer)
    years = [{"year": int(year)} for year in re.findall(r"(?<!\d)\d{4}(?![\ds])", rest)]
    agreeing = [
        date
        for date in (*found, *years)
        if (shared := date.keys() & wanted.keys()) and all(date[p] == wanted[p] for p in shared)
    ]
    if not agreeing:
        return False
    is_in_digits = re.search(r"\d[/.-]\d", rest)  # 03/09/1874 may be in March or September.
    if len(agreeing) < len(found + years) or is_in_digits or NEGATIONS.intersection(keys_of(rest)):
        return None
    if (asked & wanted.keys()).difference(*agreeing):
        return False
    return True if "year" not in wanted or any("year" in date for date in agreeing) else None


def dates_in(text: str) -> tuple[list[Date], str]:
    """The dates, and the text without them."""
    found = []
    for spelling in SPELLINGS:
        for match in spelling.finditer(text):
            parts = {part: value for part, value in match.groupdict().items() if value}
            found.append({p: MONTHS.get(v[:3].lower()) or int(v) for p, v in parts.items()})
        text = spelling.sub(" ", text)
    return found, text


def years_for_dates(text: str) -> str:
    for spelling in SPELLINGS:
        text = spelling.sub(lambda match: match["year"] or "", text)
    return text
