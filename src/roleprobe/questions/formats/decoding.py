"""Bytes to text."""

import logging
import re

from roleprobe.errors import UserError

log = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
USUAL_ENCODINGS = (
    *UNICODE,
    *(f"cp{page}" for page in (850, 932, 949, *range(1250, 1258))),
    *("koi8-r", "mac-roman", "gb18030", "big5hkscs", "euc_jis_2004"),
)


def decode(data: bytes, name: str, encoding: str | None) -> str:
    import chardet

    detected = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=USUAL_ENCODINGS, compat_names=False
    )["encoding"]
    # A folder may hold Unicode files beside those that `encoding` was set for.
    is_marked = detected in ("utf-8-sig", "utf-16", "utf-32")
    chosen = (None if is_marked else encoding) or detected or "utf-8"
    try:
        text = data.decode(chosen).lstrip("\ufeff")
    except LookupError:
        raise UserError(
            f"`encoding: {encoding}` is not a text encoding. Use a name such as utf-8 or cp1252."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{name}, line {line} is not valid {chosen}. Save it as UTF-8, or set `encoding`."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(
            f"{name}, line {line} holds a NUL character, so this is not plain text. "
            "Remove it, or save the questions as CSV, JSON Lines, Parquet or xlsx."
        )
    if not encoding and chosen not in UNICODE and (foreign := re.search(r"[^\x00-\x7f]", text)):
        log.warning(
            "%s is not UTF-8, and was read as %s. If %r is garbled, set `encoding`.",
            *(name, chosen, text[max(foreign.start() - 20, 0) : foreign.end() + 40]),
        )
    # With old Mac line ends, the breaks inside cells are carriage returns too.
    return text if "\n" in text else text.replace("\r", "\n")
