"""Tells a killed run from a live one, by file locks that the system frees when a process dies."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from roleprobe.errors import UserError

STATE = Path(".snakemake/roleprobe")
SNAKEMAKE_LOCKS = Path(".snakemake/locks")
PATIENCE_SECONDS = 3
# Tells a job that a run started it, and in which Slurm job that run is, if any.
RUN_VARIABLE = "ROLEPROBE_RUN"
_held: list[IO[str]] = []


def records_marker() -> str:
    """A file as old as Snakemake's records, on which everything depends.

    Without its records Snakemake cannot see a changed setting, and would keep stale results.
    """
    STATE.mkdir(parents=True, exist_ok=True)
    if not (marker := STATE / "records").exists():
        marker.touch()
    return str(marker)


def start_run() -> None:
    """Clear the locks of a dead run, and mark this one as alive until its process ends."""
    if _held:
        return
    runs = _open("runs")
    _held.append(runs)
    os.environ[RUN_VARIABLE] = os.environ.get("SLURM_JOB_ID", "")
    locks = {path.name.split(".")[0] for path in SNAKEMAKE_LOCKS.glob("*.lock") if _is_ours(path)}
    if locks and _take_alone(runs):
        with _open("jobs") as jobs:
            if not _take_alone(jobs):
                raise UserError(
                    "Jobs of an earlier run in this folder are still running. Wait for them or "
                    "cancel them (`squeue --me`), then run the same command again."
                )
        for path in SNAKEMAKE_LOCKS.glob("*.lock"):
            if path.name.split(".")[0] in locks:
                path.unlink()
    with suppress(OSError):
        fcntl.flock(runs, fcntl.LOCK_SH)


@contextmanager
def job_running() -> Iterator[None]:
    with _open("jobs") as jobs:
        with suppress(OSError):
            fcntl.flock(jobs, fcntl.LOCK_SH)
        # A cluster job is worth finishing, and its node may not see this host's locks.
        if os.environ.get(RUN_VARIABLE) == os.environ.get("SLURM_JOB_ID", ""):
            threading.Thread(target=_end_with_the_run, daemon=True).start()
        yield


def _end_with_the_run() -> None:
    with _open("runs") as runs, suppress(OSError):
        fcntl.flock(runs, fcntl.LOCK_EX)
        os._exit(1)


def _is_ours(lock: Path) -> bool:
    with suppress(FileNotFoundError):
        return str(STATE) in lock.read_text()
    return False


def _open(name: str) -> IO[str]:
    STATE.mkdir(parents=True, exist_ok=True)
    return (STATE / name).open("a+")


def _take_alone(file: IO[str]) -> bool:
    """False too on a file system without locks, where nothing can be known."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        time.sleep(0.05)
    return False
