"""What extraction asks of a cluster, and which cards it takes on a workstation."""

import json
import os
import re
import subprocess
from types import SimpleNamespace

import psutil
import pytest
import yaml
from project import ROOT, STUDY, stand_in
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from roleprobe.cli.login_node import PROFILE, on_a_node
from roleprobe.cli.run import command
from roleprobe.engine.settings import Extraction
from roleprobe.models.describe import Shape
from roleprobe.models.settings import Model
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.workflow import gpus
from roleprobe.workflow.liveness import Process
from roleprobe.workflow.resources import Needs

CARDS = "echo 'a, 81920, 900'; echo 'b, 81920, 81000'; echo 'c, 81920, 40000'"


@pytest.fixture
def workstation(tmp_path, monkeypatch):
    """Three cards, of which the first is full."""
    monkeypatch.chdir(tmp_path)
    stand_in("nvidia-smi", CARDS, tmp_path, monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")


@pytest.fixture
def sibling(workstation, monkeypatch):
    """Another live job, in the same interactive Slurm step."""
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.write(process.stdin.fileno(), b"started\n")
        process.stdout.readline()
        command = psutil.Process(process.pid).cmdline()
        yield Process.this("job")._replace(pid=process.pid, command=command)


def claimed(count, needed_gb=0):
    gpus.claim_gpus(Process.this("job"), count, needed_gb)
    return os.environ["CUDA_VISIBLE_DEVICES"]


@pytest.mark.parametrize(
    ("visible", "count", "taken"),
    [(None, 1, "b"), (None, 2, "b,c"), ("0,2", 1, "2"), ("a", 2, "a")],
)
def test_a_job_takes_the_cards_that_have_room(workstation, monkeypatch, visible, count, taken):
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert claimed(count) == taken


def test_a_job_says_when_no_card_has_room(workstation, caplog):
    assert claimed(1, needed_gb=100) == "b" and "79 GB free" in caplog.text


def test_jobs_side_by_side_get_their_own_cards(sibling):
    sibling._replace(cards=("b",)).announce()
    assert claimed(1) == "c"


def test_another_slurm_jobs_card_of_the_same_name_is_not_ours(sibling):
    sibling._replace(cards=("b",), slurm_job="8").announce()
    assert claimed(1) == "b"


@pytest.mark.parametrize(("count", "needed_gb", "taken"), [(3, 0, "b,c,a"), (1, 60, "b")])
def test_a_job_waits_for_cards_that_another_holds(sibling, monkeypatch, count, needed_gb, taken):
    sibling._replace(cards=("b",)).announce()
    monkeypatch.setattr(gpus, "time", SimpleNamespace(sleep=lambda _: sibling.note.unlink()))
    assert claimed(count, needed_gb) == taken and not sibling.note.exists()


def test_of_two_jobs_that_claim_a_card_at_once_one_gives_way(sibling, monkeypatch):
    announce = Process.announce

    def at_the_same_moment(process):
        announce(sibling._replace(cards=("b",)))
        announce(process)

    monkeypatch.setattr(Process, "announce", at_the_same_moment)
    monkeypatch.setattr(gpus, "WAIT_SECONDS", 0)
    assert claimed(1) == "c"


@pytest.mark.parametrize(
    ("parameters", "card_gb", "count"),
    [(70.6e9, 40, 4), (70.6e9, 80, 2), (8e9, 24, 1), (8e9, 16, 2)],
)
def test_a_large_model_fits_an_ordinary_node(parameters, card_gb, count):
    shape = Shape(80, 8192, int(parameters))
    needs = Needs(Model(name="m", id="m"), shape, RoleSet.of(Prompts()), 2500)
    assert needs.gpus(card_gb) == count
    assert needs.extraction_mb(on_gpu=True, attempt=3) <= 64_000


def extraction_of(run):
    [(resources, settings)] = re.findall(
        r"rule extract:.*?resources: (.*?)\n.*?--settings '(.*?)'", run.log, re.S
    )
    return resources.split(", "), json.loads(settings)


@pytest.mark.slow
def test_on_a_cluster_a_job_asks_for_one_node_and_must_use_its_cards(fresh):
    profile = ROOT / "workflow/profiles/slurm"
    resources, settings = extraction_of(fresh.run("--dry-run", "-p", "--profile", profile))
    assert {"nodes=1", "gpu=1", "slurm_partition=gpu"} <= set(resources) and settings["gpus"] == 1


def profile_with(folder, default=None, **resources):
    profile = yaml.safe_load((ROOT / PROFILE).read_text())
    profile["default-resources"] |= default or {}
    profile["set-resources"]["extract"] |= resources
    (folder / PROFILE).parent.mkdir(parents=True)
    (folder / PROFILE).write_text(yaml.safe_dump(profile))
    return folder / PROFILE.parent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "submitted", "cards"),
    [
        ({"gres": "gpu:a100:2"}, "--gres=gpu:a100:2", 2),
        ({"default": {"gres": "'gpu:3'"}}, "--gres=gpu:3", 3),
        ({"gres": "gpumem:20G", "gpu_model": "a100"}, "--gres=gpumem:20G --gpus=a100:1", 1),
    ],
)
def test_a_job_makes_one_request_for_gpus(fresh, profile, submitted, cards):
    from snakemake.iocontainers import ResourceList
    from snakemake_executor_plugin_slurm.utils import set_gres_string

    run = fresh.run("--dry-run", "-p", "--profile", profile_with(fresh.folder, **profile))
    resources, settings = extraction_of(run)
    job = SimpleNamespace(resources=ResourceList(fromdict=dict(r.split("=") for r in resources)))
    assert set_gres_string(job).strip() == submitted
    assert settings["gpus"] == cards and f"--gpus {cards} " in run.log
    assert job.resources.mem_mb.startswith("400"), "4 GB beside a GPU, and 2 without"


@pytest.mark.parametrize(
    ("profile", "gres"),
    [
        ({}, "gpu:4"),
        ({"gpu": 2}, "gpu:2"),
        ({"gpu": 0}, None),
        ({"gpu_model": "a100"}, "gpu:a100:4"),
        ({"gres": "gpu:3090:2"}, "gpu:3090:2"),
        ({"gres": "shard:8"}, "shard:8"),
        ({"default": {"gres": "'gpu'"}}, "gpu"),
        ({"gres": "lscratch:50"}, "lscratch:50,gpu:4"),
    ],
)
def test_the_check_asks_for_the_profiles_gpus(profile, gres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    profile_with(tmp_path, **profile)
    needs = Needs(Model(name="m", id="m"), Shape(80, 8192, 70 * 10**9), RoleSet.of(Prompts()), 9)
    words = on_a_node(needs, Extraction(), 2, []).split()
    assert [w for w in words if w.startswith("--g")] == ([f"--gres={gres}"] if gres else [])
    assert ("--mem=16000M" in words) == bool(gres)


def test_the_cards_in_a_gres():
    cards = {"gpu": 1, "gpu:a100": 1, "gpu:1g.10gb:3": 3, "gpu:3090:2": 2, "mps:50": 1, "": 0}
    assert {gres: gpus.gpus_in_gres(gres) for gres in cards} == cards


def test_without_the_plug_in_slurm_is_refused_with_the_cure(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.delitem(ExecutorPluginRegistry().plugins, "slurm", raising=False)
    with pytest.raises(SystemExit, match="pip install snakemake-executor-plugin-slurm"):
        command.run(["--profile", str(ROOT / PROFILE.parent)], 1)
    with pytest.raises(SystemExit, match=r"^2$"):
        command.run(["--executor", "slurp"], 1)


@pytest.mark.slow
def test_on_a_workstation_a_job_takes_a_card_if_it_can(fresh, workstation):
    run = fresh.run("--dry-run", "-p", f"{STUDY}/answers/generator.parquet")
    resources, settings = extraction_of(run)
    assert "gpu=1" in resources and "--gpus 1" in run.log and settings["gpus"] == "auto"
