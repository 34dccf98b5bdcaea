"""Options that carry their own letters: in a question's text, in one cell, or one by one."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

# How a letter is marked. The full stop and the colon need a space, or "A.D. 12" would be one.
STYLES = (r"[(（] ?{} ?[)）][.:]?", r"\[{}\]", r"{} ?[)）、．]", r"{}[.:](?=\s|[^\x00-\x7f]|[$\\])")
MARKS = [
    [style.format(letter) for letter in letters]
    for letters in (ascii_uppercase, ascii_lowercase)
    for style in STYLES
]
FIRST_OF_MARKS = [(re.compile(marks[0]), marks) for marks in MARKS]
HEADING = r"(?:(?:answer )?(?:options|choices)|possible answers|选项)[ \t]*+[:：]"
HEADING_AT_END = re.compile(rf"(?<!\S){HEADING}\Z", re.IGNORECASE)
BULLETS = re.compile(
    rf"(?<!\S){HEADING}[ \t]*+(?P<lines>(?:\n(?:[-*•]|\d\d?[.)]) [^\n]++){{2,}}+)", re.IGNORECASE
)
ANSWER_CUE = re.compile(r"(?:(?<!\S)answer|(?<=\n)A|答案)[:：]\Z", re.IGNORECASE)


class Split(NamedTuple):
    stem: str
    options: tuple[str, ...]
    labels: tuple[str, ...]
    on_own_lines: bool


def split_options(text: str) -> Split | None:
    """The question and the options in `Which? (A) elm (B) oak`, or in a list under `Options:`."""
    text = ANSWER_CUE.sub("", text).rstrip()
    for before, on_own_lines in ((r"(?m)^[ \t]*+", True), (r"(?<![^\s:：?？,;])", False)):
        for first, marks in FIRST_OF_MARKS:
            if first.search(text) and len(found := _chain(text, before, marks)) > 1:
                return _split_at(text, found, on_own_lines)
    if bullets := BULLETS.search(text):
        lines = [line.partition(" ") for line in bullets["lines"].strip().split("\n")]
        labels = tuple(mark[:-1] for mark, _, _ in lines if mark[0].isdigit())
        stem = _joined(text[: bullets.start()], text[bullets.end() :])
        return Split(stem, tuple(option.strip() for _, _, option in lines), labels, True)
    return None


def without_letters(options: Sequence[str]) -> tuple[str, ...] | None:
    """`(A)21, (B)24` as `21, 24`. None unless every option starts with its own letter."""
    for marks in (*MARKS, [rf"{letter}\." for letter in ascii_uppercase]):
        found = [re.match(mark, option) for mark, option in zip(marks, options, strict=False)]
        texts = tuple(match.string[match.end() :].strip() for match in found if match)
        if len(texts) == len(options) and all(texts):
            return texts
    return None


def _chain(text: str, before: str, marks: list[str]) -> list[re.Match[str]]:
    """The last run of marks from A on: earlier ones belong to the question."""
    seconds = list(re.finditer(before + marks[1], text))
    end = seconds[-1].start() if seconds else 0
    found = [first for first in re.finditer(before + marks[0], text) if first.end() <= end][-1:]
    for mark in marks[1:] if found else ():
        if not (following := re.compile(before + mark).search(text, found[-1].end())):
            break
        found.append(following)
    return found


def _split_at(text: str, found: list[re.Match[str]], on_own_lines: bool) -> Split:
    ends = [*(match.start() for match in found[1:]), len(text)]
    options = [text[match.end() : end].strip() for match, end in zip(found, ends, strict=True)]
    if not on_own_lines:
        options = [option.rstrip(",; ") for option in options]
    closing = ""
    if not any("\n" in option for option in options[:-1]):
        options[-1], _, closing = options[-1].partition("\n")
    stem = _joined(HEADING_AT_END.sub("", text[: found[0].start()].rstrip()), closing)
    labels = tuple(ascii_lowercase[: len(options)])
    return Split(stem, tuple(map(str.strip, options)), labels, on_own_lines)


def _joined(opening: str, closing: str) -> str:
    return "\n\n".join(filter(None, (opening.strip(), closing.strip())))
