"""Putting a question's options in another order."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from roleprobe.files.hashing import draw
from roleprobe.questions.question import Question

log = logging.getLogger(__name__)

OPTION_NOUN = r"(?:options?|answers?|choices?|statements?|alternatives?|responses?)"
ABOUT_THE_OTHERS = re.compile(
    r"\W*(?:(?:all|none|both|neither|either|any|each|(?:more than )?one|two|some)(?: of)?(?: the)?"
    rf"(?: {OPTION_NOUN})? (?:above|these|those|them|others?|listed|given|preceding|previous"
    rf"|foregoing|{OPTION_NOUN})(?: (?:{OPTION_NOUN}|above|listed|given|mentioned|provided))*"
    r"(?: (?:is|are) (?:correct|true|right|false|wrong|incorrect)| appl(?:y|ies))?"
    r"|(?:以上|上述).{0,4}[都均皆全].{0,4})\W*",
    re.IGNORECASE,
)
LETTER = r"(?:\([A-Ja-j]\)|\b[A-J]\b)"
NAMES_LETTERS = re.compile(
    rf"(?i:\b(?:both|either|neither|{OPTION_NOUN})) {LETTER}(?:,| and| n?or| &|\W*$)"
    r"|(?i:^(?:(?:both|either|neither|only) )?\(?[a-j]\)?"
    r"(?:(?:,? (?:and|n?or|but not|&) |, ?| ?[&+] ?)\(?[a-j]\)?)+"
    r"(?: only| both| are (?:both )?(?:correct|true))?\.?$)"
    rf"|^(?i:only|same as) {LETTER}\.?$|^{LETTER} only\.?$"
)


def shuffled(options: Sequence[str], question: str, seed: int) -> tuple[str, ...]:
    """Options such as "All of the above" go last, and "None of the above" last of all."""

    def place(option: str) -> tuple[int, int]:
        rank = 1 + option.lower().startswith(("none", "neither")) if _stays(option) else 0
        return rank, draw(seed, question, option)

    return tuple(sorted(options, key=place))


def rotated(questions: Sequence[Question], seed: int) -> list[Question]:
    """The gold option goes to a place that is drawn from the seed and that question alone."""
    warn_of_named_letters(questions, "Their options were not rotated.")
    return [q if not q.choices or _names_letters(q) else _rotated(q, seed) for q in questions]


def warn_of_named_letters(questions: Sequence[Question], consequence: str) -> None:
    if found := [(q.origin, option) for q in questions if (option := _names_letters(q))]:
        examples = "; ".join(f"{option[:60]!r} in {origin}" for origin, option in found[:3])
        log.warning(
            "%d row(s) have an option that seems to name other options' letters: %s. %s",
            *(len(found), examples, consequence),
        )


def _rotated(question: Question, seed: int) -> Question:
    order = list(range(len(question.choices)))
    moving = [place for place in order if not _stays(question.choices[place])]
    gold = moving.index(question.answer) if question.answer in moving else 0
    shift = gold - draw(seed, "rotate", question.group)
    for rank, place in enumerate(moving):
        order[place] = moving[(rank + shift) % len(moving)]
    return replace(
        question,
        choices=tuple(question.choices[place] for place in order),
        answer=None if question.answer is None else order.index(question.answer),
    )


def _stays(option: str) -> bool:
    return len(option) < 100 and bool(ABOUT_THE_OTHERS.fullmatch(option))


def _names_letters(question: Question) -> str | None:
    return next((o for o in question.choices if len(o) < 100 and NAMES_LETTERS.search(o)), None)
