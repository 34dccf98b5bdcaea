"""Puts the files of the extraction jobs under `results/`."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from roleprobe.activations.formats import join_parts
from roleprobe.files.atomic import atomic


def publish_answers(parts: list[Path], out: list[Path]) -> None:
    for path in out:
        _publish(parts, Path(*path.parts[-2:]), path)


def publish_activations(parts: list[Path], readout: str, out: list[Path]) -> None:
    for path in out:
        _publish(parts, Path(readout, *path.parts[-2:]), path)


def _publish(folders: list[Path], file: Path, out: Path) -> None:
    """One file from those in the extraction jobs' folders. A single one is linked, to save disk."""
    if len(folders) > 1:
        join_parts(folders, file, out)
        return
    source = folders[0] / file
    with atomic(out) as partial:
        # Links share their mtime, so a second one would outdate the first one's probes.
        with suppress(OSError):
            if source.stat().st_nlink == 1:
                os.link(source, partial)
        if not partial.exists():
            shutil.copyfile(source, partial)
