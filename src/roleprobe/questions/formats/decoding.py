"""Bytes to text."""

import codecs
import logging
import re

from roleprobe.errors import UserError

log = logging.getLogger(__name__)

# UTF-32's marks begin with UTF-16's, so they go first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
COMMON_ENCODINGS = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"]
COMMON_ENCODINGS += ["koi8_r", "mac_roman", "cp850", "gb18030", "big5", "cp932", "euc_jp", "cp949"]
MIN_BYTES_TO_GUESS = 200
# What other encodings look like when they are read as Windows-1252.
NOT_WESTERN = re.compile(
    r"[ŠšŽžŸÐðÞþÝýƒˆ˜¤¦¨¯¸]"
    r"|[À-ÖØ-öø-ÿ]{4}|[^\x00-\x7f]{6}"
    r"|[a-z][À-ÖØ-Þ]"
    r"|[A-Za-zÀ-ÿ][¡-¬®-³¶¹-¿†‡‰‚„‹›•][A-Za-zÀ-ÿ]"
    r"|[£¥][A-Za-zÀ-ÿ]"
)


def decode(data: bytes, name: str, encoding: str | None) -> str:
    encoding = _marked_encoding(data) or encoding or _infer_encoding(data, name)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except LookupError:
        raise UserError(
            f"`encoding: {encoding}` is not a text encoding. Use a name such as utf-8 or cp1252."
        ) from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{name}, line {line} is not valid {encoding}: the file is damaged or mixes "
            "encodings. Save it as UTF-8, or set `encoding`."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(
            f"{name}, line {line} holds a NUL character, so this is not plain text. "
            "Remove it, or save the questions as CSV, JSON Lines, Parquet or xlsx."
        )
    # With old Mac line ends, the breaks inside cells are carriage returns too.
    return text if "\n" in text else text.replace("\r", "\n")


def _marked_encoding(data: bytes) -> str | None:
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def _infer_encoding(data: bytes, name: str) -> str:
    head = data[:2000]
    if head.count(0) > len(head) / 5:
        return "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    if data.isascii() or b"\0" in head:
        return "utf-8"
    lenient = data.decode("utf-8", errors="replace")
    broken = lenient.count("\ufffd") - data.count("\ufffd".encode())
    if not broken or broken <= (len(lenient) - len(lenient.encode("ascii", "ignore"))) / 2:
        return "utf-8"

    western = data.decode("cp1252", errors="replace")
    if re.search("[ÂÃ][\xa0-¿]|â€", western):
        return "utf-8"  # Part of it is, and decoding then names the first line that is not.
    is_western = "\ufffd" not in western and not NOT_WESTERN.search(western)
    encoding = "cp1252" if is_western else _detect(data, name)
    words = re.split(r"[\s,;|]", data[:1_000_000].decode(encoding, errors="replace"))
    log.warning(
        "%s is not UTF-8, and was read as %s. If %r is garbled, set `encoding`.",
        *(name, encoding, " ".join([word for word in words if not word.isascii()][:4])[:80]),
    )
    return encoding


def _detect(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    sample = b"\n".join([line for line in data.splitlines() if not line.isascii()][:500])[:200_000]
    matches = list(from_bytes(sample, cp_isolation=COMMON_ENCODINGS))
    foreign = sum(byte > 127 for byte in sample)
    # Code pages for Latin letters differ in too few places for a guess to be safe.
    if matches and foreign >= max(MIN_BYTES_TO_GUESS, len(sample) / 3) and matches[0].chaos < 0.1:
        return matches[0].encoding
    likely = ", ".join(match.encoding for match in matches[:4]) or "cp1252"
    raise UserError(
        f"{name} is not UTF-8, and its encoding cannot be told. If it is text, save it as UTF-8 "
        f"or set `encoding` (perhaps {likely})."
    )
