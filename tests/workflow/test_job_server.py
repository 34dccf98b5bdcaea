import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from roleprobe.workflow.code import LAUNCHER
from roleprobe.workflow.job_server import ADDRESS_VARIABLE

RUN = f"""
import os, sys
from roleprobe.workflow import job_server
job_server.start()
print(os.environ[{ADDRESS_VARIABLE!r}], flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked only on Linux")
def test_small_jobs_run_in_the_server_until_its_run_ends(tmp_path):
    served, alone = tmp_path / "served", tmp_path / "alone"
    served.mkdir()
    alone.mkdir()
    (served / "answers/blocked").mkdir(parents=True)

    def job(name, *more, threads="1"):
        """Started in another folder than the server's, so that its output shows where it ran."""
        out = f"answers/{name}"
        command = [sys.executable, *LAUNCHER, "files.atomic:write_text", "--outputs", out]
        command += [*more, "--recipe", "r", "--log", "log", "--text", "text"]
        environment = os.environ | {ADDRESS_VARIABLE: address, "OMP_NUM_THREADS": threads}
        return subprocess.run([*command, "--target", out], cwd=alone, env=environment).returncode

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUN], cwd=served, **pipes) as run:
        address = run.stdout.readline().strip()
        assert job("blocked") == 1 and "blocked" in (served / "log").read_text()
        assert job("small") == job("wide", threads="2") == job("model", "--gpus", "0") == 0
    assert not Path(address).exists() and job("late") == 0
    assert (served / "answers/small").read_text() == "text"
    assert json.loads((served / "work/receipts/answers/small.json").read_text())["recipe"] == "r"
    assert all((alone / "answers" / name).exists() for name in ("wide", "model", "late"))
