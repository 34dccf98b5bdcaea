"""Forks a run's small local jobs from one process, so that they import their libraries only once.

A probe's job can take longer to import scipy and pyarrow than to fit. Its client is launch.py.
"""

import atexit
import gc
import importlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from roleprobe.workflow import job
from roleprobe.workflow.code import LAUNCHER

ADDRESS_VARIABLE = "ROLEPROBE_JOB_SERVER"
# What these modules import at their first use, and so would in every job.
IMPORTED_LATER = {"pyarrow": "pandas", "roleprobe.probes.kinds": "roleprobe.probes.kinds.logistic"}
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def start() -> None:
    """Serve the jobs that this process starts from now on. Without a server, they run alone."""
    # Elsewhere, system libraries do not survive a fork.
    if sys.platform != "linux":
        return
    # Only this user can enter the folder, and so reach the socket.
    folder = Path(tempfile.mkdtemp(prefix="roleprobe-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):
        listener.bind(str(folder / "jobs"))
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, *LAUNCHER, "--serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_THREAD,
        )
        atexit.register(server.communicate)
        os.environ[ADDRESS_VARIABLE] = str(folder / "jobs")


def serve(descriptor: int) -> None:
    """Until the run closes this process's input, as it does however it ends."""
    listener = socket.socket(fileno=descriptor)
    with suppress(KeyboardInterrupt):
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as client, client.makefile() as request:
                arguments = json.loads(request.readline() or "null")
                if arguments:
                    _preload(arguments)
                    if not os.fork():
                        listener.close()
                        _run(arguments, client)
            _reap(os.WNOHANG)
    _reap(0)


def _preload(arguments: list[str]) -> None:
    # The job reports a module that fails.
    with suppress(Exception):
        for module in job.read_arguments(arguments)[0].imports:
            importlib.import_module(f"roleprobe.{module}")
        for module, later in IMPORTED_LATER.items():
            if module in sys.modules:
                importlib.import_module(later)
    gc.freeze()


def _run(arguments: list[str], client: socket.socket) -> NoReturn:
    try:
        job.main(arguments)
        client.sendall(b"done")
    finally:
        sys.stdout.flush()
        os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
