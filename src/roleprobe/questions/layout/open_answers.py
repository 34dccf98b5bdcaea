"""The accepted forms of an open question's answer."""

import re
from typing import Any

from roleprobe.questions.layout.cells import CellError, quoted, text_of
from roleprobe.questions.layout.literals import parse_literal

FINAL_ANSWER = re.compile(r"(?:^|\s)####([^\n#]++)\Z")
GROUPED_NUMBER = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")
FORM_KEYS = ("value", "text", "aliases")
WITHHELD = "<unk>"


def accepted_forms(cell: Any, column: str, as_written: bool) -> list[str]:
    """The reference form first. With `as_written`, text is never taken for a list or a solution."""
    if isinstance(cell, str) and not as_written:
        cell = _unpacked(text_of(cell, column))
    if isinstance(cell, dict):
        if not any(key in cell for key in FORM_KEYS):
            raise CellError(
                f"{column!r} has the keys {quoted(', '.join(cell))}. "
                "Write the answer as text, a list, or {value, aliases}"
            )
        cell = [form for key in FORM_KEYS for form in _as_list(cell.get(key))]
    forms = (text_of(form, column) for form in _as_list(cell))
    return [form for form in forms if form and form != WITHHELD]


def _unpacked(text: str) -> Any:
    if final := FINAL_ANSWER.search(text):
        number = final[1].strip()
        return number.replace(",", "") if GROUPED_NUMBER.fullmatch(number) else number
    if text == "[]":
        return []
    # Without quotes, [0, 1] is as likely an interval as a list.
    if text.startswith(("[", "{")) and ("'" in text or '"' in text):
        return parse_literal(text) or text
    return text


def _as_list(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]
