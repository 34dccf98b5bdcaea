"""Real Snakemake in a fork of a process that has imported everything, with its jobs inside it.

Started the usual way, a tiny study spends nine tenths of its time on imports. The tests of kills,
of the job server, of Slurm and of the tutorial start real processes instead.
"""

import atexit
import multiprocessing
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["warm_imports"])


def start(command, folder, log, package=None):
    """`command` starts with `snakemake` or `roleprobe`. The code is hashed in `package`."""
    arguments = ([str(word) for word in command], folder, log, dict(os.environ), package)
    process = FORKS.Process(target=_run, args=arguments)
    # The process that forks is started on first use, and does not take this one's `sys.path`.
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        process.start()
    return process


def _run(command, folder, log, environment, package):
    assert "warm_imports" in sys.modules
    import huggingface_hub
    import snakemake.cli
    import snakemake.shell

    from roleprobe import cli
    from roleprobe.workflow import code, job, job_server

    job_server.start = lambda: None
    os.chdir(folder)
    sys.argv = command
    os.environ.clear()
    os.environ.update(environment)
    huggingface_hub.constants.HF_HUB_OFFLINE = "HF_HUB_OFFLINE" in environment
    if package:
        code.PACKAGE = package
        code.code_files.cache_clear()
        code._paths.cache_clear()
        code._plug_ins.cache_clear()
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
        return SimpleNamespace(pid=os.getpid(), wait=lambda: status)

    sys.modules["snakemake.shell"].sp = SimpleNamespace(**vars(subprocess) | {"Popen": popen})
    try:
        {"snakemake": snakemake.cli.main, "roleprobe": cli.main}[command[0]](command[1:])
    finally:
        # A forked process leaves without them.
        atexit._run_exitfuncs()
