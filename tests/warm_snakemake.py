"""Real Snakemake in a fork of a process that has imported everything, with its jobs inside it.

Started the usual way, a tiny study spends nine tenths of its time on imports.
"""

import multiprocessing
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["warm_imports"])


def start(command, folder, log, package=None, after_job=None):
    """`command` starts with `snakemake` or `roleprobe`. The code is hashed in `package`."""
    arguments = ([str(word) for word in command], folder, log, dict(os.environ), package, after_job)
    process = FORKS.Process(target=_run, args=arguments)
    # The process that forks is started on first use, and does not take this one's `sys.path`.
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        process.start()
    return process


def _run(command, folder, log, environment, package, after_job):
    assert "warm_imports" in sys.modules
    import huggingface_hub
    import snakemake.cli
    import snakemake.shell

    from roleprobe import cli
    from roleprobe.workflow import code, job, job_server

    job_server.start = lambda: None
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    huggingface_hub.constants.HF_HUB_OFFLINE = "HF_HUB_OFFLINE" in environment
    if package:
        code.PACKAGE = package
        code.code_files.cache_clear()
        code._paths.cache_clear()
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)

    def popen(line, **keys):
        if "launch.py" not in line:
            return subprocess.Popen(line, **keys)
        words = shlex.split(line)
        words = words[next(i for i, word in enumerate(words) if word.endswith("launch.py")) + 1 :]
        try:
            job.main(words)
            status = 0
        except SystemExit as end:
            status = end.code
        if after_job:
            after_job(words)
        return SimpleNamespace(pid=os.getpid(), wait=lambda: status)

    sys.modules["snakemake.shell"].sp = SimpleNamespace(**vars(subprocess) | {"Popen": popen})
    {"snakemake": snakemake.cli.main, "roleprobe": cli.main}[command[0]](command[1:])


def kill_after(output, words):
    """For `after_job`: the job has written its output, and Snakemake has not heard of it."""
    if any(word.endswith(output) for word in words[: words.index("--recipe")]):
        os.kill(os.getpid(), 9)


def pause_at(flag, _):
    """For `after_job`: stays alive, and holds the folder, until it is killed."""
    Path(flag).touch()
    time.sleep(600)


def linger(seconds, _):
    """For `after_job`: makes a job slow."""
    time.sleep(seconds)
