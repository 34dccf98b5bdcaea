"""Clears Snakemake's lock on a folder when the run that took it is known to be dead."""

import atexit
import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from roleprobe.workflow.liveness import RUN_VARIABLE, Process, announced

SNAKEMAKE_LOCKS = Path(".snakemake/locks")
OUR_FILES = re.compile("^work/(questions|models|extracted)/", re.MULTILINE)
PATIENCE_SECONDS = 3


def start_run() -> str | None:
    """Clear the locks of a dead run, and announce this one. Says whose lock stays, if one does."""
    others, locks, remark = announced(), _our_locks(), None
    if locks and (holder := _possibly_alive(others)):
        place = f"Slurm job {holder.slurm_job}" if holder.slurm_job else f"process {holder.pid}"
        remark = (
            f"Another {holder.kind} may be at work in this folder ({place} on {holder.host}). "
            "Wait for it or end it. If you know that it has ended, run once with --unlock."
        )
    elif not locks or any(other.kind == "run" for other in others):
        for lock in locks:
            lock.unlink(missing_ok=True)
        for other in others:
            if not other.is_here() or other.is_known_dead():
                other.note.unlink(missing_ok=True)
    run = Process.this("run")
    run.announce()
    atexit.register(run.note.absolute().unlink, missing_ok=True)
    os.environ[RUN_VARIABLE] = json.dumps(run)
    return remark


def _possibly_alive(processes: list[Process]) -> Process | None:
    """A killed run's local jobs take a moment to follow it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while alive := [process for process in processes if not process.is_known_dead()]:
        runs = [process for process in alive if process.kind == "run"]
        if runs or time.monotonic() > deadline:
            return (runs or alive)[0]
        time.sleep(0.5)
    return None


def _our_locks() -> list[Path]:
    locks, ours = list(SNAKEMAKE_LOCKS.glob("*.lock")), set()
    for lock in locks:
        with suppress(FileNotFoundError):
            if OUR_FILES.search(lock.read_text()):
                ours.add(lock.name.split(".")[0])
    return [lock for lock in locks if lock.name.split(".")[0] in ours]
