"""Answers that a model already gave, and the user's own grades of them."""

import logging
from collections.abc import Callable
from typing import Any

from roleprobe.errors import UserError
from roleprobe.grading.boxes import boxed
from roleprobe.questions.layout.cells import CellError, is_blank, quoted, text_of
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.implied_options import FALSE_TRUE, truth
from roleprobe.questions.layout.literals import unpacked
from roleprobe.questions.layout.readings import MEANINGS, READINGS, mark
from roleprobe.questions.layout.scores import as_score
from roleprobe.questions.question import LETTERS

log = logging.getLogger(__name__)


def take_grade(draft: Draft, column: str) -> None:
    text = text_of(_only_item(draft.cell(column)), column)
    draft.correct = truth(text)
    if text and draft.correct is None:
        raise CellError(f"{column!r} holds {quoted(text)}. Write a grade as true, false, 1 or 0")


def take_responses(drafts: Drafts, column: str, gold_reading: str | None, needed: bool) -> None:
    def is_given(draft: Draft) -> bool:
        return needed or not is_blank(draft.cell(column))

    if gold_reading == "open":
        drafts.each(lambda draft: _take_open_response(draft, column) if is_given(draft) else None)
    else:
        _take_chosen_options(drafts, column, gold_reading, is_given)


def _take_open_response(draft: Draft, column: str) -> None:
    cell = _only_item(draft.cell(column))
    if isinstance(cell, list):
        raise CellError(
            f"{column!r} holds {len(cell)} responses. Set `columns.response: {column}.0`"
        )
    draft.response = text_of(cell, column)


def _take_chosen_options(
    drafts: Drafts, column: str, gold_reading: str | None, is_given: Callable[[Draft], bool]
) -> None:
    """Each response becomes an option's letter, or "" where it names none.

    `gold_reading` is how the gold answers were read: "shuffled" where the file has no letters.
    """
    unresolved: list[Draft] = []

    def take(draft: Draft) -> None:
        if not is_given(draft):
            return
        if (position := _most_likely(draft, column, gold_reading == "shuffled")) is None:
            _take_open_response(draft, column)
            unresolved.append(draft)
        else:
            draft.response = LETTERS[position]

    drafts.each(take)
    is_number = [mark(draft.response or "").isdecimal() for draft in unresolved]
    numbered = [draft for draft, flag in zip(unresolved, is_number, strict=True) if flag]
    by_words, by_number = ["letter", "label", "text"], ["text"]
    if gold_reading == "shuffled":
        by_words = ["text"]
    elif numbered and numbered[0].options is not FALSE_TRUE:
        by_number = [_reading_of_numbers(drafts, numbered, column, gold_reading)]
    unread = []
    for draft, flag in zip(unresolved, is_number, strict=True):
        reply, position = draft.response, _position(draft, by_number if flag else by_words)
        draft.response = "" if position is None else LETTERS[position]
        if position is None:
            unread.append(f"{quoted(reply or '')} in {drafts.table.place(draft.row)}")
    if len(unread) > sum(map(is_given, drafts)) / 2:
        raise UserError(
            f"Most responses in {column!r} name no option, such as {unread[0]}. Set "
            f"`columns.response` to a column of the chosen options' {' or '.join(by_words[::2])}."
        )
    if unread:
        log.warning("%d response(s) name no option, and get no label: %s", len(unread), unread[0])


def warn_of_other_grades(drafts: Drafts, column: str) -> None:
    differing = [
        draft
        for draft in drafts
        if draft.response
        and draft.answer is not None
        and draft.correct not in (None, draft.response == LETTERS[draft.answer])
    ]
    if differing:
        log.warning(
            "%d grade(s) in %r disagree with the response and the gold option, first in %s. The "
            "grades are used. Check that they are of the responses in `columns.response`.",
            *(len(differing), column, drafts.table.place(differing[0].row)),
        )


def _most_likely(draft: Draft, column: str, shuffled: bool) -> int | None:
    """From a score for each option, alone or as lm-evaluation-harness's (score, is_greedy)."""
    cell = unpacked(draft.cell(column))
    if not isinstance(cell, list) or len(cell) < 2:
        return None
    items = map(_only_item, cell)
    found = [as_score(item[0] if isinstance(item, list) and item else item) for item in items]
    scores = [score for score in found if score is not None]
    if len(scores) < len(found):
        return None
    if shuffled or len(scores) != len(draft.options.texts):
        raise CellError(
            f"the {len(scores)} scores in {column!r} cannot be matched with the options. Set "
            "`columns.choices` to a list of the options in the order in which they were scored"
        )
    return scores.index(max(scores))


def _reading_of_numbers(
    drafts: Drafts, numbered: list[Draft], column: str, gold_reading: str | None
) -> str:
    positions = {way: [_position(draft, [way]) for draft in numbered] for way in READINGS}
    fewest = min(found.count(None) for found in positions.values())
    best = [way for way, found in positions.items() if found.count(None) == fewest]
    # One stray number must not shift every other response by a place.
    if gold_reading in ("index0", "index1") and best != ["text"]:
        both_fit = positions[gold_reading].count(None) <= fewest + len(numbered) / 10
        best = [gold_reading] if both_fit else best
    elif gold_reading in best:
        best = [gold_reading]
    if any(positions[way] != positions[best[0]] for way in best):
        raise UserError(
            f"{drafts.table.name}: the responses in {column!r} could "
            f"{' or '.join(MEANINGS[way] for way in best)}. Write them as letters."
        )
    return best[0]


def _position(draft: Draft, readings: list[str]) -> int | None:
    reply = draft.response or ""
    lines = reply.split("\n")
    for text in filter(None, (reply, *boxed(reply)[-1:], lines[-1].strip(), lines[0].strip())):
        if draft.options is FALSE_TRUE and (value := truth(text)) is not None:
            return int(value)
        for way in readings:
            for form in (text, text.rstrip(".")):
                if (position := READINGS[way](form, draft.options)) is not None:
                    return position
    return None


def _only_item(cell: Any) -> Any:
    while isinstance(cell, list) and len(cell) < 2:
        cell = cell[0] if cell else None
    return cell
