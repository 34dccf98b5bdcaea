"""Bytes to text."""

import logging
import re

from roleprobe.errors import UserError

log = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Given the choice, chardet takes English with one accented word for cp850, cp1257 or mac-roman.
USUAL_ENCODINGS = (
    *UNICODE,
    *(f"cp{page}" for page in (932, 949, *range(1250, 1257))),
    *("koi8-r", "gb18030", "big5hkscs", "euc_jis_2004"),
)


def decode(data: bytes, name: str, encoding: str | None) -> str:
    chosen = encoding or _detected(data)
    if chosen is None:
        raise UserError(f"{name} is not text. Save it as CSV, JSON Lines, Parquet or xlsx.")
    try:
        text = data.decode(chosen).lstrip("\ufeff")
    except LookupError:
        raise UserError(f"`encoding: {chosen}` is unknown. Use a name such as cp1252.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{name}, line {line} is not valid {chosen}. Save it as UTF-8, or set `encoding`."
        ) from None
    if not encoding and chosen not in UNICODE and (foreign := re.search(r"[^\x00-\x7f]", text)):
        log.warning(
            "%s is not UTF-8, and was read as %s. If %r is garbled, set `encoding`.",
            *(name, chosen, text[max(foreign.start() - 20, 0) : foreign.end() + 40]),
        )
    return text


def _detected(data: bytes) -> str | None:
    import chardet  # Planning a run imports this module, and reads no file.

    return chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=USUAL_ENCODINGS, compat_names=False
    )["encoding"]
