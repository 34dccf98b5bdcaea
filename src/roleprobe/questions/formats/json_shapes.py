"""Where the records are in a file that is one JSON value."""

from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.layout import names
from roleprobe.questions.settings import Source


def records_in(value: Any, name: str, source: Source) -> list[Any] | None:
    """The records that a lone value holds, or None if it is itself one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    question_names, _ = names.expected(source.columns)
    column = next((key for key in value if names.key(key) in question_names), "")
    questions = value.get(column)
    if _is_a_record(value, column, source):
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]

    lists = [k for k, v in value.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    parts = list(value.values())
    if questions and column not in lists and all(isinstance(part, list) for part in parts):
        if len({len(part) for part in parts}) > 1:
            raise UserError(f"{name}: its columns differ in length. Export it again.")
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    if all(isinstance(part, dict) for part in parts):
        if not questions:
            return parts
        return [{key: cells.get(i) for key, cells in value.items()} for i in questions]
    if len(lists) > 1:
        raise UserError(
            f"{name} holds several lists of records ({', '.join(lists[:10])}). "
            "Save the one that you mean as a file of its own."
        )
    if not lists or names.best_tier(lists, names.OPTIONS):
        return None
    # What a task says once for all its questions is a column of each.
    shared = {k: v for k, v in value.items() if isinstance(v, str) and names.is_context(k)}
    return [shared | record if isinstance(record, dict) else record for record in value[lists[0]]]


def _is_a_record(value: dict[str, Any], column: str, source: Source) -> bool:
    question = value.get(column)
    if isinstance(question, str):
        # An `instruction` or a `goal` may as well stand above a list of records.
        is_unusual = names.best_tier([column], names.UNUSUAL_QUESTION)
        return not is_unusual and not names.is_context(column)
    if any(names.key(key) == "messages" and _is_a_chat(part) for key, part in value.items()):
        return True
    nested = (name for name in names.as_list(source.columns.question) if "." in name)
    is_stem = isinstance(question, dict) and "stem" in question
    return is_stem or any(name.partition(".")[0] in value for name in nested)


def _is_a_chat(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(m, dict) and "role" in m for m in value[:1])
