"""Tells a killed run from a live one. Each run and job leaves a note of where its process is.

File locks cannot tell: some file systems have none, and on others they hold on one host only.
"""

import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from roleprobe.files.atomic import write_text

NOTES = Path(".snakemake/roleprobe/processes")
# Tells a job which run started it.
RUN_VARIABLE = "ROLEPROBE_RUN"


class Process(NamedTuple):
    kind: str
    """`run` or `job`."""
    host: str
    namespace: int
    """A container may have its host's name, and yet not see its processes."""
    slurm_job: str
    pid: int
    command: list[str]
    cards: tuple[str, ...] = ()

    @classmethod
    def this(cls, kind: str) -> "Process":
        slurm_job = os.environ.get("SLURM_JOB_ID", "")
        return cls(kind, *_here(), slurm_job, os.getpid(), psutil.Process().cmdline()[:3])

    @property
    def note(self) -> Path:
        return NOTES / f"{self.kind}-{self.host}-{self.namespace}-{self.pid}.json"

    def announce(self) -> None:
        write_text(self.note, json.dumps(self))

    def is_here(self) -> bool:
        return (self.host, self.namespace) == _here()

    def is_beside(self, other: "Process") -> bool:
        """Both on this host, and in the same Slurm job if any."""
        return self.is_here() and other.is_here() and self.slurm_job == other.slurm_job

    def is_known_dead(self) -> bool:
        if not self.is_here():
            return bool(self.slurm_job) and _slurm_job_ended(self.slurm_job)
        try:
            os.kill(self.pid, 0)
            # The number may have gone to another process since.
            return self.pid == os.getpid() or psutil.Process(self.pid).cmdline()[:3] != self.command
        except (PermissionError, psutil.AccessDenied):
            return False
        except (ProcessLookupError, psutil.NoSuchProcess):
            return True


def _here() -> tuple[str, int]:
    pids = Path("/proc/self/ns/pid")
    return socket.gethostname(), pids.stat().st_ino if pids.exists() else 0


def announced() -> list[Process]:
    found = []
    for note in NOTES.glob("*.json"):
        with suppress(OSError, ValueError, TypeError):
            found.append(Process(*json.loads(note.read_bytes())))
    return found


@contextmanager
def job_running() -> Iterator[Process]:
    job = Process.this("job")
    job.announce()
    # A cluster job is worth finishing. A local one ends with its run.
    if RUN_VARIABLE in os.environ:
        run = Process(*json.loads(os.environ[RUN_VARIABLE]))
        if run.is_beside(job) and run.pid != job.pid:
            threading.Thread(target=_end_with, args=[run], daemon=True).start()
    try:
        yield job
    finally:
        job.note.unlink(missing_ok=True)


def _end_with(run: Process) -> None:
    while not run.is_known_dead():
        time.sleep(0.5)
    os._exit(1)


def _slurm_job_ended(job: str) -> bool:
    command = ["squeue", "--all", "--noheader", "--format=%A"]
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
        return job not in listed.stdout.split()
    return False
