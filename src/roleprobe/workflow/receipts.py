"""A receipt for each file that a job wrote: its content, and what it was made from.

File times and Snakemake's records can be lost or shuffled, as when a folder is copied. A file is
current only if its receipt says so.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import digest

RECEIPTS = Path("work/receipts")
# Activations take gigabytes. A Parquet file ends with the sizes and ranges of all its columns, and
# with the extraction's fingerprint, so its end and its size stand for it.
PARQUET_TAIL = 256 * 1024


def recipe_of(settings: object, inputs: Iterable[str]) -> str:
    """An input that was deleted to save disk counts as what it was."""
    contents = {path: _content(path) or _receipt(path).get("content") for path in map(str, inputs)}
    return digest(repr(settings), contents)


def write_receipts(recipe: str, outputs: Iterable[str]) -> None:
    for path in outputs:
        write_text(_receipt_path(path), json.dumps({"recipe": recipe, "content": _content(path)}))


def is_stale(path: str, recipe: str) -> bool:
    """A file that is merely missing is not: Snakemake makes it if it is needed."""
    receipt, content = _receipt(path), _content(path)
    if content:
        return receipt != {"recipe": recipe, "content": content}
    return bool(receipt) and receipt.get("recipe") != recipe


def _receipt_path(path: str) -> Path:
    return RECEIPTS / f"{path.lstrip('/')}.json"


def _receipt(path: str) -> dict[str, str]:
    with suppress(OSError, ValueError):
        return json.loads(_receipt_path(path).read_bytes())
    return {}


def _content(path: str) -> str | None:
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        return None
    return _hash(Path(path).absolute(), status.st_size, status.st_ctime_ns, status.st_ino)


@cache
def _hash(path: Path, size: int, *_: int) -> str:
    if path.is_dir():
        inside = sorted(path.glob("[!.]*"))
        return digest({entry.name: _content(str(entry)) for entry in inside})
    with path.open("rb") as file:
        file.seek(max(size - PARQUET_TAIL, 0) if path.suffix == ".parquet" else 0)
        return digest(size, hashlib.file_digest(file, "sha256").hexdigest())
