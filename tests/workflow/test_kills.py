"""A killed run resumes, and a live one keeps its folder."""

import json
import os
import signal
import subprocess
import sys

import pytest
from project import STUDY_TABLES, assert_same_results, stand_in

from roleprobe.errors import UserError
from roleprobe.workflow import locks
from roleprobe.workflow.liveness import RUN_VARIABLE, Process


def signal_at(run, text, number):
    """As soon as the run prints this."""
    printed = ""
    for line in run.stdout:
        printed += line
        if text in line:
            return run.send_signal(number)
    pytest.fail(printed)


@pytest.mark.slow
def test_the_same_command_resumes_after_kills(fresh, three_roles):
    for moment in ("Ran ", "rule probe:"):
        with fresh.launch(*STUDY_TABLES) as run:
            signal_at(run, moment, signal.SIGKILL)
    assert "Error" not in fresh.run("--dry-run", *STUDY_TABLES).log
    assert "extract" not in fresh.run(*STUDY_TABLES).rules
    assert_same_results(three_roles.folder / "results", fresh.folder / "results")


@pytest.mark.slow
def test_a_live_run_keeps_its_folder_until_it_is_unlocked(fresh):
    target = "work/questions/sums.parquet"
    with fresh.launch(target) as first:
        try:
            signal_at(first, "rule questions:", signal.SIGSTOP)
            assert f"process {first.pid}" in fresh.run("--force", target, succeeds=False).log
            fresh.run("--unlock", program="roleprobe")
            assert fresh.run("--force", target).rules["questions"] == 1
        finally:
            first.kill()


@pytest.fixture
def ended(tmp_path, monkeypatch):
    """A run that was killed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(RUN_VARIABLE, "")
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0)
    with subprocess.Popen(["true"]) as process:
        return Process.this("run")._replace(pid=process.pid, slurm_job="")


def test_the_folder_is_free_when_another_process_has_its_runs_number(ended):
    (reused := ended._replace(pid=os.getppid(), command=["snakemake", "of", "old"])).announce()
    locks.hold_folder()
    assert not reused.note.exists()


@pytest.mark.parametrize("place", [{"host": "login2"}, {"namespace": 1}])
def test_the_folder_stays_held_by_a_run_that_cannot_be_seen_from_here(ended, place):
    ended._replace(**place).announce()
    with pytest.raises(UserError, match="--unlock"):
        locks.hold_folder()


def test_a_job_that_was_killed_in_a_run_that_ended_well_holds_nothing(ended):
    (job := ended._replace(kind="job", host="node3")).announce()
    locks.hold_folder()
    assert not job.note.exists()


@pytest.mark.parametrize("kind", ["run", "job"])
@pytest.mark.parametrize(
    ("squeue", "free"), [("echo 16; echo 17", False), ("exit 1", False), ("echo 170", True)]
)
def test_slurm_says_whether_a_run_or_job_on_a_node_has_ended(
    ended, tmp_path, monkeypatch, kind, squeue, free
):
    stand_in("squeue", squeue, tmp_path, monkeypatch)
    ended.announce()
    ended._replace(kind=kind, host="node3", slurm_job="17").announce()
    if free:
        locks.hold_folder()
    else:
        with pytest.raises(UserError, match="Slurm job 17 on node3"):
            locks.hold_folder()
    assert ended.note.exists() != free


def test_a_local_job_ends_with_its_run(ended):
    code = "import time; from roleprobe.workflow.liveness import job_running\n"
    code += "with job_running(): time.sleep(60)"
    run = ended._replace(slurm_job=os.environ.get("SLURM_JOB_ID", ""))
    environment = os.environ | {RUN_VARIABLE: json.dumps(run)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
