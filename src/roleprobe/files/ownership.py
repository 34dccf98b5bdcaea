"""The one rule for writing into a user's folder: only what roleprobe wrote there is replaced.

Names are relative to the folder, as in `tables/verdict.csv`.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.earlier_releases import written_without_manifest
from roleprobe.files.manifest import MANIFEST, Manifest, Stamp, read_manifest, write_manifest
from roleprobe.files.swap import locked, names_in, recover, staging, swap

CURE = "Move it away, or write to another folder."
Stale = Callable[[str], bool]


@contextmanager
def replacing(folder: Path, names: Collection[str], stale: Stale | None = None) -> Iterator[Path]:
    """Yield an empty folder. What the block writes there goes into `folder`, whole or not at all.

    `names` are the files that it may write. Roleprobe's earlier files of those names are removed,
    and so are its others that are `stale`. Everything else stays.
    """
    require_room(folder, names, stale)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with staging(folder) as staged:
            yield staged
            new = {name: Stamp.of(staged / name) for name in names_in(staged)}
            # The folder may have changed meanwhile, and the block may have written other names.
            old = require_room(folder, {*names, *new}, stale)
            listed, kept = read_manifest(folder / MANIFEST).files, written_in(folder) - old
            stamps = {name: stamp for name, stamp in listed.items() if name in kept} | new
            manifest = Manifest(files=dict(sorted(stamps.items())), complete=kept <= {*listed})
            write_manifest(manifest, staged / MANIFEST)
            new[MANIFEST] = Stamp.of(staged / MANIFEST)
            swap(folder, sorted(old) + [MANIFEST] * (folder / MANIFEST).exists(), new)
    except OSError as error:
        raise UserError(
            f"Cannot save to {folder} ({error}). What it held is kept. Make it writable, free some "
            "space, or write to another folder."
        ) from None
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def require_room(folder: Path, names: Collection[str], stale: Stale | None = None) -> set[str]:
    """Raise what `replacing` would, for a caller with work to do first. Gives what would go."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UserError(f"{nearest} is no folder that you may write in. Write to another folder.")
    with locked(folder):
        return _replaced(folder, names, stale)


def written_in(folder: Path) -> set[str]:
    """The files there that roleprobe wrote, in any release, edited or not. A link is the user's."""
    with locked(folder):
        recover(folder)
        manifest = read_manifest(folder / MANIFEST)
        unlisted = () if manifest.complete else written_without_manifest(folder)
        return {name for name in (*manifest.files, *unlisted) if _is_a_plain_file(folder, name)}


def _replaced(folder: Path, names: Collection[str], stale: Stale | None) -> set[str]:
    ours, listed = written_in(folder), read_manifest(folder / MANIFEST).files
    old = {name for name in ours if name in names or (stale and stale(name))}
    for name in sorted({*names, *old}):
        path = folder / name
        if obstacle := _link_or_file_above(folder, name):
            raise UserError(f"{obstacle} is a link or a file, where a folder belongs. {CURE}")
        if name not in ours and os.path.lexists(path):
            raise UserError(f"{path} was not written by roleprobe, and is in the way. {CURE}")
        if name in old and name in listed and not listed[name].fits(path):
            raise UserError(
                f"{path} has changed since roleprobe wrote it, and would be lost. {CURE}"
            )
    return old


def _is_a_plain_file(folder: Path, name: str) -> bool:
    path = folder / name
    return path.is_file() and not path.is_symlink() and not _link_or_file_above(folder, name)


def _link_or_file_above(folder: Path, name: str) -> Path | None:
    above = (folder / parent for parent in Path(name).parents[:-1])
    return next((path for path in above if path.is_symlink() or path.is_file()), None)
