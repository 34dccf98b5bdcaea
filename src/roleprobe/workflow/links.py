"""Puts an exported file under `results/`. There is a job for each, so this imports little."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from roleprobe.files.atomic import atomic


def publish(folders: list[Path], file: Path, out: Path) -> None:
    """One file from those in the extraction jobs' folders. A single one is linked, to save disk."""
    if len(folders) > 1:
        from roleprobe.activations.formats import join_parts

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
