"""Answers that a model already gave, and their grades."""

import logging
from typing import Any

from roleprobe.errors import UserError
from roleprobe.grading.answer import find_answer
from roleprobe.questions.layout.cells import CellError, quoted, text_of
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.implied_options import FALSE_TRUE, truth
from roleprobe.questions.layout.readings import READINGS, mark
from roleprobe.questions.layout.scores import as_score, option_scores
from roleprobe.questions.question import LETTERS

log = logging.getLogger(__name__)

GRADES = {"C": True, "I": False, 1: True, 0: False}


def take_grade(draft: Draft, column: str) -> None:
    text = text_of(_only_item(draft.cell(column))[0], column)
    draft.correct = GRADES.get(text, GRADES.get(as_score(text), truth(text)))
    if text and draft.correct is None:
        raise CellError(
            f"{column!r} holds {quoted(text)}. Write a grade as true or false, 1 or 0, or C or I, "
            f"or set `columns.ignore: {column.partition('.')[0]}`"
        )


def take_responses(drafts: Drafts, column: str, gold_reading: str | None) -> None:
    """With options, each becomes a letter, or "" where it names none.

    `gold_reading` is how the gold answers were read: "shuffled" where the file has no letters.
    """
    shuffled, numbered = gold_reading == "shuffled", []

    def take(draft: Draft) -> None:
        if gold_reading == "open":
            draft.response = _reply(draft, column)
        elif scores := option_scores(draft.cell(column)):
            if shuffled or len(scores) != len(draft.options.texts):
                raise CellError(
                    f"the {len(scores)} scores in {column!r} cannot be matched with the options. "
                    "Set `columns.choices` to the options in the order in which they were scored"
                )
            _choose(draft, scores.index(max(scores)))
        elif draft.options is FALSE_TRUE and (value := truth(_reply(draft, column))) is not None:
            _choose(draft, int(value))
        elif mark(_reply(draft, column)).isdecimal():
            numbered.append(draft)
        else:
            _take_written_choice(draft, _reply(draft, column), shuffled)

    drafts.each(take)
    # Numbers count as the gold answers do. Among replies in words, one is an option's text.
    are_positions = gold_reading in READINGS and len(numbered) > sum(
        bool(d.response) for d in drafts
    )
    for way in (str(gold_reading), "text") if are_positions else ("text",):
        positions = [READINGS[way](_reply(draft, column), draft.options) for draft in numbered]
        if positions.count(None) <= len(numbered) / 10:
            break
    for draft, position in zip(numbered, positions, strict=True):
        _choose(draft, position)
    _report_unread(drafts, column, "text" if shuffled else "letter or text")


def _reply(draft: Draft, column: str) -> str:
    cell, depth = _only_item(draft.cell(column))
    if isinstance(cell, list):
        raise CellError(
            f"{column!r} holds {len(cell)} values, and no one response. Set `columns.response` to "
            f"one, such as {column}{'.0' * (depth + 1)}, or `columns.ignore: {column}`"
        )
    return text_of(cell, column)


def _take_written_choice(draft: Draft, reply: str, shuffled: bool) -> None:
    options, found = draft.options, find_answer(reply, draft.options.texts)
    if options is FALSE_TRUE:
        # Their order is roleprobe's, so a logged letter means nothing.
        shuffled, found = True, found if found.text else find_answer(reply, ("No", "Yes"))
    position = read = LETTERS.index(found.text) if found.text else None
    if found.text and mark(reply[found.start : found.end]) == found.text.lower():
        # The letter is the log's, which may label the options otherwise.
        position = None if shuffled else READINGS["letter"](found.text, options)
    if position is None and found.status != "cut_off":
        # A cell may also name an option as the file's gold answers do.
        ways = ["text"] if shuffled else ["letter", "label", "text"]
        named = (READINGS[way](reply.rstrip("."), options) for way in ways)
        position = next((place for place in named if place is not None), None)
    _choose(draft, position)
    if position in (read, None) and reply not in ("", draft.response):
        draft.reply = reply


def _choose(draft: Draft, position: int | None) -> None:
    draft.response = "" if position is None else LETTERS[position]


def _report_unread(drafts: Drafts, column: str, wanted: str) -> None:
    blank = [d for d in drafts if not d.response and not _reply(d, column)]
    unread = [d for d in drafts if not d.response and _reply(d, column)]
    read = sum(bool(draft.response) for draft in drafts)
    if len(unread) > read:
        raise UserError(
            f"Most responses in {column!r} name no option, such as "
            f"{quoted(_reply(unread[0], column))} in {drafts.table.place(unread[0].row)}. Set "
            f"`columns.response` to a column of the chosen options' {wanted}."
        )
    if not read:
        raise UserError(
            f"{drafts.table.name}: every response in {column!r} is empty. Name another column in "
            f"`columns.response`, or set `columns.ignore: {column}` to have the model answer anew."
        )
    for found, fault in ((blank, "are empty"), (unread, "name no option")):
        if found:
            first = drafts.table.place(found[0].row)
            log.warning("%d response(s) %s, and get no label: first %s", len(found), fault, first)


def _only_item(cell: Any) -> tuple[Any, int]:
    """What lies inside lists of one item, and how deep."""
    depth = 0
    while isinstance(cell, list) and len(cell) < 2:
        cell, depth = cell[0] if cell else None, depth + 1
    return cell, depth
