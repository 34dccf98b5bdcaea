"""A chat transcript in a cell, as a list of `role` and `content`."""

from typing import Any

from roleprobe.questions import limits
from roleprobe.questions.layout.cells import CellError, text_of
from roleprobe.questions.layout.literals import unpacked

ROLES = ("system", "developer", "user", "assistant", "tool")
SHAPE = 'Write it as [{"role": "user", "content": ...}, {"role": "assistant", "content": ...}]'
Turns = tuple[tuple[str, str], ...]


def chat_in(cell: Any, column: str) -> tuple[Turns, str | None]:
    """The turns before the last answer, and that answer. None where it is yet to be given."""
    messages = unpacked(cell)
    if not isinstance(messages, list) or not all(isinstance(m, dict) for m in messages):
        raise CellError(f"{column!r} is no list of messages. {SHAPE}")
    turns = tuple(_turn(message, column) for message in messages)
    if sum(len(text) for _, text in turns) > limits.MAX_QUESTION_CHARACTERS:
        raise CellError(
            f"{column!r} has more than {limits.MAX_QUESTION_CHARACTERS:,} characters. Shorten it"
        )
    answer = None
    if turns and turns[-1][0] == "assistant":
        turns, answer = turns[:-1], turns[-1][1]
    if not any(role == "user" and text.strip() for role, text in turns):
        raise CellError(f"{column!r} holds no question of a user. {SHAPE}")
    return turns, answer


def _turn(message: dict[str, Any], column: str) -> tuple[str, str]:
    role, content = message.get("role"), message.get("content")
    if role not in ROLES:
        raise CellError(f"a message in {column!r} has the role {role!r}. Use one of {ROLES}")
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        content = "".join(parts) if all(isinstance(part, str) for part in parts) else None  # type: ignore[arg-type]
    if not isinstance(content, str) or message.get("tool_calls"):
        raise CellError(f"a message in {column!r} is not plain text, which alone can be scored")
    # Only checked: the model is to see the white space that it saw then.
    text_of(content, column)
    return role, str(content)
