"""What an answer column means. One reading must fit every row of the file."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.layout.cells import quoted, text_of
from roleprobe.questions.layout.drafts import Drafts
from roleprobe.questions.layout.options import Options
from roleprobe.questions.layout.readings import MEANINGS, READINGS, Reading
from roleprobe.questions.question import LETTERS

Golds = list[int | None]


class Misfits(Exception):
    """The indexes of the rows whose answers cannot be read, each with the cause."""


def take_gold_options(drafts: Drafts, columns: list[str], answer_format: str) -> str:
    """Sets each draft's `answer`, which a blank cell leaves None. Returns the reading that fits."""
    drafts.each(lambda draft: [answer_text(draft.cell(column), column) for column in columns])
    while True:
        try:
            reading, golds = _gold_positions(drafts, columns, answer_format)
            break
        except Misfits as misfits:
            drafts.reject(misfits.args[0])
    for draft, gold in zip(drafts, golds, strict=True):
        draft.answer = gold
    return reading


def answer_text(cell: Any, column: str) -> str:
    if isinstance(cell, list):
        return ", ".join(text_of(item, column) for item in cell)
    return text_of(cell, column)


def _gold_positions(drafts: Drafts, columns: list[str], answer_format: str) -> tuple[str, Golds]:
    answers = {c: [answer_text(draft.cell(c), c) for draft in drafts] for c in columns}
    fits = [_fitting_readings(drafts, cells, answer_format) for cells in answers.values()]
    agreed = {
        name: golds
        for name, golds in fits[0].items()
        if all(golds in other.values() for other in fits[1:])
    }
    if not agreed:
        cause = (
            f"the columns {' and '.join(map(repr, columns))} give different answers. "
            "Set `columns.answer`"
        )
        pairings = product(*(fit.values() for fit in fits))
        fewest = min(map(_differences, pairings), key=len)
        raise Misfits(dict.fromkeys(fewest, cause))
    first, *others = agreed.values()
    if any(golds != first for golds in others):
        raise UserError(_ambiguity(drafts, answers[columns[0]], list(agreed)))
    return next(iter(agreed.items()))


def _ambiguity(drafts: Drafts, cells: list[str], readings: Sequence[str]) -> str:
    return (
        f"{drafts.table.name}: its answers ({', '.join(cell[:20] for cell in cells[:8])}"
        f"{', ...' * (len(cells) > 8)}) could {' or '.join(MEANINGS[n] for n in readings)}. "
        f"Set `answer_format` to {' or '.join(n.replace('label', 'letter') for n in readings)}."
    )


def _fitting_readings(drafts: Drafts, cells: list[str], answer_format: str) -> dict[str, Golds]:
    options = [draft.options for draft in drafts]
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
        raise Misfits(_misfits(drafts, cells, options, tried))
    return fitting


def _misfits(
    drafts: Drafts, cells: list[str], options: list[Options], tried: dict[str, Reading]
) -> dict[int, str]:
    misses = {
        name: [i for i, cell in enumerate(cells) if cell and read(cell, options[i]) is None]
        for name, read in tried.items()
    }
    nearest = min(misses, key=lambda name: len(misses[name]))
    count = len(misses[nearest])
    # Leaving out a few rows must not be what decides between counting from 0 and from 1.
    close = [n for n in ("index0", "index1", "text") if n in misses and len(misses[n]) <= 3 * count]
    rivals = [name for name in close if len(misses[name]) <= len(cells) / 2]
    if drafts.skip_bad_rows and nearest in rivals and len(rivals) > 1:
        raise UserError(_ambiguity(drafts, cells, rivals))
    more = f" {count - 1} more row(s) do not fit." * (count > 1 and not drafts.skip_bad_rows)
    return {
        index: f"the answer {quoted(cells[index])} is not one of "
        f"{', '.join(_valid(options[index], nearest))}.{more} Write every answer in one way, with "
        "one right option, or check `columns.answer` and `answer_format`"
        for index in misses[nearest]
    }


def _valid(options: Options, reading: str) -> Iterable[str]:
    texts, labels = options
    return {
        "letter": LETTERS[: len(texts)],
        "index0": map(str, range(len(texts))),
        "index1": map(str, range(1, len(texts) + 1)),
        "text": map(quoted, texts),
        "label": map(str.upper, labels),
    }[reading]


def _differences(columns: tuple[Golds, ...]) -> list[int]:
    return [i for i, golds in enumerate(zip(*columns, strict=True)) if len(set(golds)) > 1]
