"""One fact with its wrong options, and the seeded draws that choose them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from roleprobe.files.hashing import draw

DISTRACTORS = 3
WORD = re.compile(r"\w+")
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Fact:
    question: str
    answer: str
    distractors: Sequence[str]
    """Wrong options that are equally near. Three of them are drawn."""
    accepted: Sequence[str] = ()
    """The answer's forms. Empty where the question is not fair without its options."""


def shuffled(items: Iterable[T], *key: object) -> list[T]:
    """An order that depends on `key` and each item's text alone."""
    return sorted(items, key=lambda item: draw(*key, str(item)))


def window_around(value: T, ordered: Sequence[T], width: int, seed: int) -> list[T]:
    """Neighbours of `value` at a drawn offset, so that the middle option is no better a guess."""
    start = ordered.index(value) - draw(seed, "window", value) % width
    start = max(0, min(start, len(ordered) - width))
    return [other for other in ordered[start : start + width] if other != value]


def unaccented(name: str) -> str:
    if name.isascii():
        return name
    return "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))


def words(name: str) -> tuple[str, ...]:
    return tuple(WORD.findall(unaccented(name).lower()))


def gives_away(name: str, other: str) -> bool:
    """Whether two names hold a word that starts alike, as Algiers and Algeria do."""
    return bool({w[:3] for w in words(name) if len(w) > 2} & {w[:3] for w in words(other)})
