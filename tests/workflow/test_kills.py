"""A killed run resumes, and a live one keeps its folder."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import pytest
from project import STUDY_TABLES, assert_same_results, stand_in
from warm_snakemake import kill_after, pause_at

from roleprobe.files.atomic import write_text
from roleprobe.workflow import locks
from roleprobe.workflow.liveness import RUN_VARIABLE, Process

LOCK = locks.SNAKEMAKE_LOCKS / "0.output.lock"


@pytest.mark.slow
def test_the_same_command_resumes_after_kills_just_after_a_job(fresh, three_roles):
    for output in ("pass.json", "part1", "answers/generator.parquet", "fold1.safetensors"):
        killed = fresh.run(*STUDY_TABLES, succeeds=False, after_job=partial(kill_after, output))
        assert killed.code == -9, killed.log
    assert "Error" not in fresh.run("--dry-run", *STUDY_TABLES).log
    assert "extract" not in fresh.run(*STUDY_TABLES).rules
    assert_same_results(three_roles.folder / "results", fresh.folder / "results")


@pytest.mark.slow
def test_a_live_run_keeps_its_lock(fresh, tmp_path):
    target, flag = "work/questions/sums.parquet", tmp_path / "paused"
    first = fresh.start(target, after_job=partial(pause_at, flag))
    try:
        while not flag.exists():
            assert first.is_alive()
            time.sleep(0.05)
        refused = fresh.run("--force", target, succeeds=False).log
        assert "cannot be locked" in refused and f"process {first.pid}" in refused
    finally:
        first.kill()
        first.join()
    assert fresh.run(target).rules["questions"] == 1


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """A locked folder, and a run that has ended."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(RUN_VARIABLE, "")
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0)
    write_text(LOCK, "work/questions/sums.parquet\n")
    with subprocess.Popen(["true"]) as ended:
        return Process.this("run")._replace(pid=ended.pid, slurm_job="")


def test_a_lock_is_cleared_when_its_run_has_ended_here(locked):
    locked.announce()
    assert locks.start_run() is None and not LOCK.exists() and not locked.note.exists()


def test_a_lock_is_cleared_when_another_process_has_its_runs_number(locked):
    locked._replace(pid=os.getppid(), command=["snakemake", "of", "yesterday"]).announce()
    assert locks.start_run() is None and not LOCK.exists()


@pytest.mark.parametrize("place", [{"host": "login2"}, {"namespace": 1}])
def test_a_lock_stays_when_its_run_cannot_be_seen_from_here(locked, place):
    (elsewhere := locked._replace(**place)).announce()
    assert "--unlock" in locks.start_run() and LOCK.exists()
    LOCK.unlink()
    assert locks.start_run() is None and not elsewhere.note.exists()


def test_a_lock_of_unknown_origin_or_of_another_workflow_stays(locked):
    locks.start_run()
    assert LOCK.exists()
    locked.announce()
    LOCK.write_text("genome.bam\n")
    locks.start_run()
    assert LOCK.exists()


@pytest.mark.parametrize("kind", ["run", "job"])
@pytest.mark.parametrize(
    ("squeue", "cleared"), [("echo 16; echo 17", False), ("exit 1", False), ("echo 170", True)]
)
def test_slurm_says_whether_a_run_or_job_on_a_node_has_ended(
    locked, tmp_path, monkeypatch, kind, squeue, cleared
):
    stand_in("squeue", squeue, tmp_path, monkeypatch)
    locked.announce()
    locked._replace(kind=kind, host="node3", slurm_job="17").announce()
    remark = locks.start_run()
    assert LOCK.exists() != cleared and (cleared or "Slurm job 17 on node3" in remark)


def test_a_local_job_ends_with_its_run(locked):
    code = "import time; from roleprobe.workflow.liveness import job_running\n"
    code += "with job_running(): time.sleep(60)"
    run = locked._replace(slurm_job=os.environ.get("SLURM_JOB_ID", ""))
    environment = os.environ | {RUN_VARIABLE: json.dumps(run)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
