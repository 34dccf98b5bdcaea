"""The ways in which a cell can name an option."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase

from roleprobe.questions.layout import names
from roleprobe.questions.layout.options import Options

MARKED = re.compile(
    r"(?:(?:the )?(?:correct )?(?:answer|option|choice)(?: is)?[ :_-]*)?"
    r"[*(\[\"']*(?:(?P<letter>[a-z])|(?P<number>\d\d?)(?:[.,]0+)?(?:e\+?0+)?)[*)\]\"'.:]*"
)
LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])\s?[).:-]\s*(.+)", re.DOTALL)
NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")

Reading = Callable[[str, Options], int | None]


@lru_cache(maxsize=4096)
def mark(answer: str) -> str:
    """The letter or number in `b`, `(B)`, `Option B` or `2.0`. Empty if there is none."""
    match = len(answer) < 50 and MARKED.fullmatch(_loose(answer))
    return (match["letter"] or match["number"]) if match else ""


def _by_label(answer: str, options: Options) -> int | None:
    if options.labels:
        label = mark(answer) if mark(answer) in options.labels else names.key(answer)
        if label in options.labels and not answer.startswith("-"):
            return options.labels.index(label)
    return None


def _by_letter(answer: str, options: Options) -> int | None:
    letter, text = mark(answer), None
    if not letter and (both := LETTER_AND_TEXT.fullmatch(answer)):
        letter, text = both[1].lower(), both[2]
    if letter in options.labels:
        position = options.labels.index(letter)
    elif letter.isalpha() and set(options.labels).isdisjoint(ascii_lowercase[: len(options.texts)]):
        position = ord(letter) - ord("a")
    else:
        return None
    if position >= len(options.texts):
        return None
    spelled = _loose(options.texts[position]) if text else ""
    return position if text is None or spelled in (_loose(text), _loose(answer)) else None


def _by_index(first: int) -> Reading:
    def read(answer: str, options: Options) -> int | None:
        position = int(mark(answer)) - first if mark(answer).isdecimal() else -1
        return position if 0 <= position < len(options.texts) else None

    return read


def _by_text(answer: str, options: Options) -> int | None:
    if answer in options.texts:
        return options.texts.index(answer)
    close = {text for text in options.texts if _loose(text) == _loose(answer)}
    if not close and NUMBER.fullmatch(answer):
        close = {t for t in options.texts if NUMBER.fullmatch(t) and float(t) == float(answer)}
    return options.texts.index(close.pop()) if len(close) == 1 else None


def _loose(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


READINGS: dict[str, Reading] = {
    "letter": _by_letter,
    "index0": _by_index(0),
    "index1": _by_index(1),
    "text": _by_text,
    "label": _by_label,
}
MEANINGS = {
    "letter": "be letters",
    "index0": "count from 0",
    "index1": "count from 1",
    "text": "be the options' text",
    "label": "be the options' labels",
}
