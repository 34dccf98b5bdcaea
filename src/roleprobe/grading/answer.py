"""The final answer of a reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from roleprobe.grading.thinking import after_thinking

CUE = re.compile(r"(?i)\banswer(?: is\b|[ *]*+:)|\\boxed\{|<answer>|####")
LETTER = re.compile(r"[\s:*$({\[]*+(?P<answer>[A-Z])(?![\w'])(?!(?<=[AI]) (?!is\b|because)[a-z])")
LINE = re.compile(r"[\s:*]*+(?P<answer>[^\n<}]*[^\s.*<}])")


@dataclass(frozen=True)
class FinalAnswer:
    text: str = ""
    """The option's letter, or an open answer as written. Empty unless `status` is `answered`."""
    start: int = 0
    end: int = 0
    """`reply[start:end]` is the answer as written: a letter, an option's text or an open answer."""
    status: Literal["answered", "no_answer", "unclear", "cut_off"] = "answered"


def find_answer(
    reply: str,
    choices: Sequence[str] = (),
    *,
    thinking: bool = False,
    tags: tuple[str, str] | None = None,
) -> FinalAnswer:
    """The answer that a reply ends up with, among the options' texts if there are `choices`."""
    if (start := after_thinking(reply, thinking, tags)) is None:
        return FinalAnswer(status="cut_off")
    for position in reversed([start, *(cue.end() for cue in CUE.finditer(reply, start))]):
        found = (LETTER if choices else LINE).match(reply, position)
        if found and (not choices or found["answer"] in ascii_uppercase[: len(choices)]):
            return FinalAnswer(found["answer"], *found.span("answer"))
    return FinalAnswer(status="no_answer")


def read_choice(reply: str, choices: Sequence[str]) -> str | None:
    """The letter of the option that a reply chooses. None where it chooses none, or is unclear."""
    return find_answer(reply, choices).text or None
