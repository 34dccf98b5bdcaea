"""One run at a time in a folder. Snakemake's own lock cannot tell a killed run from a live one."""

import atexit
import json
import os
import time

from roleprobe.errors import UserError
from roleprobe.workflow.liveness import RUN_VARIABLE, Process, announced

PATIENCE_SECONDS = 3


def hold_folder() -> None:
    """Announce this run, unless another or one of its jobs may still be at work."""
    run = Process.this("run")
    run.announce()
    atexit.register(run.note.absolute().unlink, missing_ok=True)
    os.environ[RUN_VARIABLE] = json.dumps(run)
    others = [other for other in announced() if other.note != run.note]
    # A run that ended in order has seen all its jobs end, and has removed its note.
    if any(other.kind == "run" for other in others) and (holder := _possibly_alive(others)):
        place = f"Slurm job {holder.slurm_job}" if holder.slurm_job else f"process {holder.pid}"
        raise UserError(
            f"Another {holder.kind} may be at work in this folder ({place} on {holder.host}). "
            "Wait for it or end it. If you know that it has ended, run once with --unlock."
        )
    for other in others:
        other.note.unlink(missing_ok=True)


def release_folder() -> None:
    for process in announced():
        process.note.unlink(missing_ok=True)


def _possibly_alive(processes: list[Process]) -> Process | None:
    """A killed run's local jobs take a moment to follow it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while alive := [process for process in processes if not process.is_known_dead()]:
        runs = [process for process in alive if process.kind == "run"]
        if runs or time.monotonic() > deadline:
            return (runs or alive)[0]
        time.sleep(0.5)
    return None
