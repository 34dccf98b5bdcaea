"""A receipt for each file that a job wrote: its content, and what it was made from.

Snakemake has no equivalent. It trusts an output that was edited, goes by file times, which a copy
shuffles, and stops comparing params when its records are lost.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import digest

RECEIPTS = Path("work/receipts")
# Newer than every output. A folder, since Snakemake compares a small file by its content.
NOW = Path(".snakemake/roleprobe/now")
# Activations take gigabytes. A Parquet file ends with the sizes and ranges of all its columns, and
# with the extraction's fingerprint, so its end and its size stand for it.
PARQUET_TAIL = 256 * 1024


@dataclass(frozen=True)
class Job:
    settings: object
    inputs: Sequence[str]
    outputs: Sequence[str]

    @property
    def recipe(self) -> str:
        """An input that was deleted to save disk counts as what it was."""
        contents = {path: _content(path) or _receipt(path).get("content") for path in self.inputs}
        return digest(repr(self.settings), contents)

    def is_stale(self) -> bool:
        recipe = self.recipe
        return any(_is_stale(path, recipe) for path in self.outputs)


PLANNED: dict[str, Job] = {}
"""The jobs that Snakemake has considered, by each of their outputs."""


def mark_now() -> None:
    NOW.mkdir(parents=True, exist_ok=True)
    NOW.touch()


def current_outputs() -> list[str]:
    """The files that this run was asked for, or needed, and that are now up to date."""

    @cache
    def is_sound(path: str) -> bool:
        job = PLANNED.get(path)
        return not job or (not job.is_stale() and all(map(is_sound, job.inputs)))

    return sorted(path for path in PLANNED if Path(path).exists() and is_sound(path))


def write_receipts(recipe: str, outputs: Iterable[str]) -> None:
    for path in outputs:
        write_text(_receipt_path(path), json.dumps({"recipe": recipe, "content": _content(path)}))


def claim(path: str) -> None:
    """An empty receipt: the file is the workflow's, even if its job is killed."""
    if not is_claimed(path):
        write_text(_receipt_path(path), "{}")


def is_claimed(path: str) -> bool:
    return _receipt_path(path).exists()


def is_as_written(path: str) -> bool:
    return _content(path) == _receipt(path).get("content", "")


def _is_stale(path: str, recipe: str) -> bool:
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
