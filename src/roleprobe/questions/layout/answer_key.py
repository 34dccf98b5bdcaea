"""What an answer column means. One reading must fit every row of the file."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import quoted
from roleprobe.questions.layout.options import Options
from roleprobe.questions.question import LETTERS

MARKED = re.compile(
    r"(?:(?:the )?(?:correct )?(?:answer|option|choice)(?: is)?[ :_-]*)?"
    r"[*(\[\"']*(?:(?P<letter>[a-z])|(?P<number>\d\d?)(?:[.,]0+)?(?:e\+?0+)?)[*)\]\"'.:]*"
)
LETTER_AND_TEXT = re.compile(r"\(?([A-Za-z])\s?[).:-]\s*(.+)", re.DOTALL)
NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?")

Reading = Callable[[str, Options], int | None]


def gold_positions(
    table: Table, answers: dict[str, list[str]], options: list[Options], answer_format: str
) -> list[int | None]:
    """`answers` has each answer column's cells. A blank cell gives None."""
    fits = {
        column: _fitting_readings(table, cells, options, answer_format)
        for column, cells in answers.items()
    }
    first, *others = fits.values()
    agreed = {
        name: golds
        for name, golds in first.items()
        if all(golds in other.values() for other in others)
    }
    if not agreed:
        columns = [next(iter(fit.values())) for fit in fits.values()]
        raise UserError(
            f"{table.place(table.rows[_first_difference(columns)])}: the columns "
            f"{' and '.join(map(repr, fits))} give different answers. Set `columns.answer`."
        )
    readings = list(agreed.values())
    if any(golds != readings[0] for golds in readings):
        cells = next(iter(answers.values()))
        raise UserError(
            f"{table.name}: its answers ({', '.join(cell[:20] for cell in cells[:8])}"
            f"{', ...' * (len(cells) > 8)}) could {' or '.join(MEANINGS[n] for n in agreed)}. "
            f"Set `answer_format` to {' or '.join(n.replace('label', 'letter') for n in agreed)}."
        )
    return readings[0]


@lru_cache(maxsize=4096)
def mark(answer: str) -> str:
    """The letter or number in `b`, `(B)`, `Option B` or `2.0`. Empty if there is none."""
    match = len(answer) < 50 and MARKED.fullmatch(_loose(answer))
    return (match["letter"] or match["number"]) if match else ""


def _fitting_readings(
    table: Table, cells: list[str], options: list[Options], answer_format: str
) -> dict[str, list[int | None]]:
    allowed = {"auto": READINGS, "letter": ("letter", "label")}.get(answer_format, [answer_format])
    tried = {name: READINGS[name] for name in allowed}
    fitting = {}
    for name, reading in tried.items():
        golds = []
        for cell, row_options in zip(cells, options, strict=True):
            golds.append(reading(cell, row_options) if cell else None)
            if cell and golds[-1] is None:
                break
        else:
            fitting[name] = golds
    if "label" in fitting:
        # The file's own labels outrank positions.
        return {name: fitting[name] for name in ("label", "text") if name in fitting}
    if not fitting:
        raise UserError(_misfit_message(table, cells, options, tried))
    return fitting


def _misfit_message(
    table: Table, cells: list[str], options: list[Options], tried: dict[str, Reading]
) -> str:
    misses = {
        name: [i for i, cell in enumerate(cells) if cell and read(cell, options[i]) is None]
        for name, read in tried.items()
    }
    nearest = min(misses, key=lambda name: len(misses[name]))
    index = misses[nearest][0]
    texts, labels = options[index]
    valid = {
        "letter": LETTERS[: len(texts)],
        "index0": map(str, range(len(texts))),
        "index1": map(str, range(1, len(texts) + 1)),
        "text": map(quoted, texts),
        "label": map(str.upper, labels),
    }[nearest]
    more = f" {len(misses[nearest]) - 1} more row(s) do not fit." * (len(misses[nearest]) > 1)
    return (
        f"{table.place(table.rows[index])}: the answer {quoted(cells[index])} is not one of "
        f"{', '.join(valid)}.{more} Write every answer in one way, with one right option, "
        "or check `columns.answer` and `answer_format`."
    )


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


def _first_difference(columns: list[list[int | None]]) -> int:
    return next(i for i, golds in enumerate(zip(*columns, strict=True)) if len(set(golds)) > 1)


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
