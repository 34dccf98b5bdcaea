"""Snakemake deletes whatever lies in an output's place. These see that it is roleprobe's own."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.manifest import MANIFEST
from roleprobe.files.ownership import written_in
from roleprobe.workflow.receipts import RECEIPTS, claim, is_as_written, is_claimed


def claim_results(studies: Iterable[str], outputs: Iterable[str]) -> None:
    folders, outputs = [Path("results", study) for study in studies], list(outputs)
    ours = {folder / name for folder in folders for name in written_in(folder)}
    # With `work/` deleted, a study's stamped files vouch for the pages and tables beside them.
    vouched = bool(ours) and not RECEIPTS.exists()
    for output in outputs:
        if (path := Path(output)).is_dir():
            inside = [own for own in path.iterdir() if not own.name.startswith(".")]
        else:
            inside = [path] * (path.exists() and not vouched and not is_claimed(output))
        if foreign := sorted(set(inside) - ours):
            raise UserError(
                f"{foreign[0]} was not written by roleprobe, and a run would delete it. Move it "
                "away, or run in another folder."
            )
    for output in outputs:
        claim(output)
    for folder in folders:
        # It describes a saved study, which the run is about to replace.
        (folder / MANIFEST).unlink(missing_ok=True)


def withdraw(outputs: Iterable[str]) -> None:
    """Remove what an earlier config made, and would now pass for a part of this study."""
    for path in map(Path, filter(is_as_written, outputs)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
