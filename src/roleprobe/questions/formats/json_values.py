"""JSON and JSON Lines, in the shapes that pandas and `datasets` write."""

import json
import re
from collections.abc import Iterator
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.formats.grid import Line, table_from_grid
from roleprobe.questions.formats.json_shapes import records_in
from roleprobe.questions.formats.table import Integer, Row, Table, bounded_rows, check_width
from roleprobe.questions.settings import Source

BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|//[^\n]*)*+")


def read_json(text: str, name: str, source: Source) -> Table:
    values = bounded_rows(_values(text, name), name)
    unit = "line"
    if len(values) == 1 and (records := records_in(values[0][1], name, source)) is not None:
        unit, values = "record", bounded_rows(enumerate(records, 1), name)
    if values and all(isinstance(value, list) for _, value in values):
        return table_from_grid([Line(*pair) for pair in values], name, source, may_overflow=False)

    columns: dict[str, None] = {}
    rows = []
    for number, record in values:
        if not isinstance(record, dict):
            raise UserError(
                f"{name}, {unit} {number} is not a JSON object. Write each question as "
                '{"question": ..., "choices": [...], "answer": ...}.'
            )
        columns.update(dict.fromkeys(record))
        check_width(len(columns), name)
        rows.append(Row(number, record))
    return Table(name, list(columns), rows, unit)


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line. Numbers stay text, so that 1.50 keeps its zero."""
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=Integer, parse_constant=_constant, object_pairs_hook=_object
    )
    line, start, end = 1, 0, 0
    while True:
        previous, start = start, BETWEEN_VALUES.match(text, end).end()  # type: ignore[union-attr]
        if start == len(text):
            return
        line += text.count("\n", previous, start)
        try:
            value, end = decoder.raw_decode(text, start)
            brackets = text.count("[", start, end) + text.count("{", start, end)
            if brackets > limits.MAX_NESTING and _depth(value) > limits.MAX_NESTING:
                raise RecursionError
        except RecursionError:
            raise UserError(
                f"{name}, line {line} nests deeper than {limits.MAX_NESTING} levels. Flatten it."
            ) from None
        except json.JSONDecodeError as error:
            raise UserError(_syntax_message(error, name, line)) from None
        except KeyError as error:
            raise UserError(
                f"{name}, line {line} or below: an object has the key {error} twice. Remove one."
            ) from None
        yield line, value


def _syntax_message(error: json.JSONDecodeError, name: str, first_line: int) -> str:
    if error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip():
        line = error.doc.rstrip().count("\n") + 1
        return f"{name}, line {line}: the file breaks off here. Copy or export it again."
    started = f" in the value that starts on line {first_line}" * (first_line != error.lineno)
    return (
        f"{name}, line {error.lineno}, column {error.colno}: not valid JSON{started} "
        f"({error.msg.removesuffix(' at')}). Look for a comma too many, or a missing quote or "
        "bracket."
    )


def _constant(word: str) -> str | None:
    return None if word == "NaN" else word


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise KeyError(key)
            seen.add(key)
    return result


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, list | dict)]:
        depth += 1
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    return depth
