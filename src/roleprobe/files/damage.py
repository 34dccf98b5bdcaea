"""What the user is told of a stored file that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager

from roleprobe.errors import UserError

CURE = "Restore it from a copy, or delete it and run again."


@contextmanager
def reading(path: object, *errors: type[Exception], cure: str = CURE) -> Iterator[None]:
    """`errors` are those of the format's own library."""
    of_damage: tuple[type[Exception], ...] = (OSError, ValueError, LookupError, TypeError, *errors)
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Restore it from a copy, or run again.") from None
    except PermissionError:
        raise UserError(f"You may not read {path}. Change its permissions.") from None
    except of_damage as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip()
        raise UserError(f"{path} is damaged ({reason}). {cure}") from None
