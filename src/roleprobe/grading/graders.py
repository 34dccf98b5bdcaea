"""A user's own grader: a function of (reply, accepted, question), like `grade`."""

import inspect
import os
import runpy
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest, file_digest
from roleprobe.grading.grade import grade

Grader = Callable[[str, Sequence[str], str], bool | None]


def named_grader(name: str | Callable[..., Any] | None) -> Grader:
    """The function of `file.py:function` or `module:function`, or a given one. None is `grade`."""
    if name is None or name is grade:
        return grade
    if callable(name):
        return _checked(name, getattr(name, "__name__", repr(name)))
    place, _, attribute = name.rpartition(":")
    if not place:
        raise UserError(f"Write the grader {name!r} as `file.py:function` or `module:function`.")
    try:
        is_file = place.endswith(".py")
        names = runpy.run_path(str(_path(place))) if is_file else vars(import_module(place))
    except Exception as error:  # The user's code may raise anything.
        raise UserError(
            f"The grader {name} cannot be loaded from {Path.cwd()} "
            f"({type(error).__name__}: {error}). Mend it, or correct `grader`."
        ) from error
    if not callable(function := names.get(attribute)):
        raise UserError(f"{place} has no function {attribute!r}. Correct `grader`.")
    return _checked(function, name)


def grader_signature(name: str | None) -> str:
    """Changes when the file that holds the grader does."""
    if name is None:
        return ""
    place = name.rpartition(":")[0]
    try:
        file = _path(place) if place.endswith(".py") else getattr(find_spec(place), "origin", "")
        return digest(name, file_digest(Path(file)))
    except (OSError, ImportError, ValueError, TypeError):
        raise UserError(
            f"The grader {name} is not found (looked from {Path.cwd()}). Correct `grader`."
        ) from None


def _path(place: str) -> Path:
    return Path(os.path.expanduser(place))  # noqa: PTH111 (pathlib raises on an unknown ~user)


def _checked(function: Callable[..., Any], name: str) -> Grader:
    count = _argument_count(function, name)

    def checked(reply: str, accepted: Sequence[str], question: str = "") -> bool | None:
        try:
            result = function(*(reply, accepted, question)[:count])
        except Exception as error:
            raise UserError(
                f"The grader {name} failed on the reply {reply[:80]!r} "
                f"({type(error).__name__}: {error}). Mend it."
            ) from error
        if result not in (True, False, None):
            raise UserError(
                f"The grader {name} gave {result!r} for the reply {reply[:80]!r}. "
                "Return True, False, or None where it cannot tell."
            )
        return None if result is None else bool(result)

    return checked


def _argument_count(function: Callable[..., Any], name: str) -> int:
    for count in (3, 2):
        try:
            inspect.signature(function).bind(*[""] * count)
        except (TypeError, ValueError):
            continue
        return count
    raise UserError(
        f"The grader {name} must take (reply, accepted) or (reply, accepted, question)."
    )
