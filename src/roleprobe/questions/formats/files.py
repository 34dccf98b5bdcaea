"""Choose the reader of a file."""

import gzip
import re
import zlib
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.formats.decoding import decode
from roleprobe.questions.formats.delimited import read_delimited
from roleprobe.questions.formats.inspect_logs import read_inspect_log
from roleprobe.questions.formats.json_values import read_json
from roleprobe.questions.formats.table import Table, check_size
from roleprobe.questions.settings import Source

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", ".xlsx", ".xlsm", ".eval", *JSON_SUFFIXES)
NOT_QUESTIONS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    b"/annex/objects/": "is a git-annex pointer, not the data. Fetch it with `git annex get`",
    b"<!doctype html": "is a web page, not the data. Download the raw file",
    b"<html": "is a web page, not the data. Download the raw file",
    b"%pdf-": "is a PDF. Save the questions as CSV, JSON Lines or xlsx",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected workbook. Save it as plain xlsx or CSV",
}
CODE_FENCE = re.compile(r"\s*```\w*[ \t]*(\r?\n.*)```\s*", re.DOTALL)
INSPECT_JSON = re.compile(r'\s*\{\s*"version"\s*:\s*\d+,\s*"status"\s*:\s*"\w+",\s*"eval"')


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, name: str, source: Source) -> Table:
    """The content decides where it can, since files are often saved under the wrong extension."""
    data = _read_bytes(path, name)
    for start, problem in NOT_QUESTIONS.items():
        if data[:100].lstrip().lower().startswith(start):
            raise UserError(f"{name} {problem}.")
    suffix = format_suffix(path)
    if suffix == ".eval" and not data.lstrip().startswith(b"{"):
        return read_inspect_log(data, name, "eval")
    if data.startswith(b"PK\x03\x04") or (data and suffix in (".xlsx", ".xlsm")):
        from roleprobe.questions.formats.workbook import read_workbook

        return read_workbook(data, name, source)
    if data.startswith(b"PAR1") or (data and suffix == ".parquet"):
        from roleprobe.questions.formats.columnar import read_parquet

        return read_parquet(data, name)

    text = decode(data, name, source.encoding)
    del data
    if INSPECT_JSON.match(text):
        return read_inspect_log(text.encode(), name, "json")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{name}, line {line} holds a NUL character. Remove it, or set `encoding`.")
    # With old Mac line ends, the breaks inside cells are carriage returns too.
    text = text if "\n" in text else text.replace("\r", "\n")
    if fenced := CODE_FENCE.fullmatch(text):
        text = fenced[1]
    if not text or text.isspace():
        raise UserError(f"{name} is empty. Export it again.")
    if suffix in JSON_SUFFIXES or re.match(r'[\s\[]*\{\s*"', text[:1000]):
        return read_json(text, name, source)
    return read_delimited(text, name, source, "\t" if suffix in (".tsv", ".tab") else ",")


def _read_bytes(path: Path, name: str) -> bytes:
    try:
        check_size(path.stat().st_size, name)
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            with gzip.open(path) as unpacked:
                data = unpacked.read(limits.MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{name} cannot be read ({error}). Check it, or copy it again.") from None
    check_size(len(data), name)
    return data
