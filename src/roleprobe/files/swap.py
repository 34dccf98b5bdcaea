"""Puts new files in the place of old ones: all of them or, after an error or a kill, none."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.manifest import MANIFEST, Manifest, Stamp, read_manifest, write_manifest

WORK = ".roleprobe.saving"
NEW, OLD, JOURNAL = f"{WORK}/new", f"{WORK}/old", f"{WORK}/journal.json"
_held: ContextVar[tuple[Path, ...]] = ContextVar("held", default=())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Other saves into `folder` wait meanwhile. It may be nested."""
    if folder in _held.get() or not folder.is_dir():
        yield
        return
    descriptor, before = os.open(folder, os.O_RDONLY), _held.set((*_held.get(), folder))
    try:
        # Some cluster file systems have no locks.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        _held.reset(before)
        os.close(descriptor)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder for the new files."""
    with locked(folder):
        _undo(folder)
        try:
            (folder / NEW).mkdir(parents=True)
            yield folder / NEW
        finally:
            _undo(folder)


def swap(folder: Path, old: Iterable[str], new: dict[str, Stamp]) -> None:
    """Within `staging`. The old files all leave first, so the two never lie side by side."""
    write_manifest(Manifest(files=new), folder / JOURNAL)
    for name in old:
        _move(name, folder, folder / OLD)
    for name in new:
        _move(name, folder / NEW, folder)
    (folder / JOURNAL).unlink()


def recover(folder: Path) -> None:
    """Call it before reading: after a killed save, it puts back what the folder held."""
    if (folder / JOURNAL).exists():
        try:
            with locked(folder):
                _undo(folder)
        except OSError as error:
            raise UserError(
                f"A save into {folder} was interrupted, and cannot be undone ({error}). Open it "
                "once with the right to write there."
            ) from None


def names_in(folder: Path) -> list[str]:
    """The manifest comes first."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(names, key=lambda name: (name != MANIFEST, name))


def _undo(folder: Path) -> None:
    """It may itself be interrupted, and run again."""
    if (folder / JOURNAL).exists():
        for name, stamp in read_manifest(folder / JOURNAL).files.items():
            if not (folder / NEW / name).exists() and stamp.fits(folder / name):
                _move(name, folder, folder / NEW)
        for name in names_in(folder / OLD):
            if not os.path.lexists(folder / name):
                _move(name, folder / OLD, folder)
        (folder / JOURNAL).unlink()
    shutil.rmtree(folder / WORK, ignore_errors=True)


def _move(name: str, source: Path, target: Path) -> None:
    """A rename, so that a hard link to the old file keeps what it holds."""
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)
    with suppress(OSError):
        for emptied in Path(name).parents[:-1]:
            (source / emptied).rmdir()
