"""Where messages go, and how a failure ends a command."""

import errno
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roleprobe.errors import UserError

HUB_TOKEN = re.compile(r"hf_\w{20,}|(?<=Bearer )\S+")
FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        return HUB_TOKEN.sub("[token]", level + super().format(record))


@contextmanager
def reporting(file: Path | None = None) -> Iterator[None]:
    """Log to the terminal and to `file`. Bad input ends with its message, without a traceback."""
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if file:
        handlers.append(logging.FileHandler(file, "w", encoding="utf-8"))
    log = logging.getLogger("roleprobe")
    log.setLevel(logging.INFO)
    for handler in handlers:
        handler.setFormatter(_Formatter())
        log.addHandler(handler)
    # transformers prints its warnings itself, and some of them bear on the results.
    library = logging.getLogger("transformers")
    for handler in handlers[1:]:
        library.addHandler(handler)
    try:
        yield
    except UserError as error:
        log.error("%s", error)
        sys.exit(1)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            log.error("The disk is full (%s). Free some space and run again.", error)
        elif isinstance(error, OSError) and error.errno in FORBIDDEN and error.filename:
            cure = "Change its folder's permissions, or work in another."
            log.error("%s cannot be used (%s). %s", error.filename, error.strerror, cure)
        else:
            log.exception("roleprobe failed.")
        sys.exit(1)
    finally:
        for handler in handlers:
            log.removeHandler(handler)
            library.removeHandler(handler)
            handler.close()
