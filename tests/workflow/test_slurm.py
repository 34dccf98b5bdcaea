"""A tiny study through the shipped profile, on a real Slurm whose GPU is a stand-in."""

import os
import subprocess

import pytest
from project import ROOT, STUDY, assert_same_results, run_command
from slurm import Cluster

WANTED = os.environ.get("CI") or os.environ.get("ROLEPROBE_SLURM")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not WANTED, reason="set ROLEPROBE_SLURM=1")]
TOKEN = "hf_" + "t" * 34
# Figures and pages are made on the submitting host, as in any run.
TARGETS = [f"{STUDY}/summary.md", f"{STUDY}/tables/layer_transfer.csv"]
COMMAND = [
    *("roleprobe", "run", *TARGETS, "--configfile", "study.yaml"),
    *("--profile", ROOT / "workflow/profiles/slurm", "--cores=2", "--local-cores=1"),
    *("--slurm-init-seconds-before-status-checks=2", "--seconds-between-status-checks=2"),
    *("--set-threads", "extract=1"),
]


def test_a_study_on_a_real_slurm(fresh, three_roles, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    folder = fresh.folder
    with Cluster() as cluster, (folder / "run.log").open("w") as log:
        refused = run_command([*COMMAND, "--retries=0"], folder, succeeds=False).log
        assert "torch" in refused.partition("\nError in extract")[2], "it cannot use the stand-in"

        fresh.amend("extraction", gpus=0)
        run = subprocess.Popen(COMMAND, cwd=folder, stdout=log, stderr=log)
        try:
            cluster.wait_until(lambda: len(cluster.jobs()) > 1 or run.poll() is not None)
            cluster.command("scancel", cluster.jobs()[1]["JobId"])
            assert run.wait(900) == 0, (folder / "run.log").read_text()[-6000:]
        finally:
            run.kill()
        with_gpu, cancelled, resumed, *analyses = cluster.jobs()

    assert with_gpu["Partition"] == "gpu" and "gpu:1" in str(with_gpu)
    assert (cancelled["JobState"], resumed["JobState"]) == ("CANCELLED", "COMPLETED")
    assert resumed["TimeLimit"] > cancelled["TimeLimit"]
    assert resumed["MinMemoryNode"] != cancelled["MinMemoryNode"]
    # The layer's probes, the rivals, the controls, the monitor, and transfer between layers.
    assert [job["Partition"] for job in analyses] == ["cpu"] * 5 and "gpu:" not in str(analyses)
    assert "sums/tiny\n" in (folder / "run.log").read_text()
    assert_same_results(three_roles.folder / "results", folder / "results")
    assert not fresh.planned(*TARGETS), "the nodes' receipts hold on the submitting host"
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]
