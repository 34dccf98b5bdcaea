import json
import shlex

import pytest
import scripted
import tiny
import torch
from project import stand_in

from roleprobe.cli import login_node
from roleprobe.extraction.extract import extract
from roleprobe.models.loading import Loader


@pytest.fixture
def study(llama, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)

    def check(*options, model=llama, questions=None, **sections):
        tiny.write_questions(tmp_path / "q.jsonl", questions or tiny.sums(12))
        config = {
            "models": [{"name": "m", "id": str(model), "layers": [1]}],
            "datasets": [{"name": "d", "source": "q.jsonl", "questions": "all", "sample": "first"}],
            "ladder": False,
            "prompts": tiny.untrained(),
        }
        (tmp_path / "my study.yaml").write_text(json.dumps(config | sections))
        return cli("check", "--configfile", "my study.yaml", "--questions", 2, *options)

    return check


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    stand_in("sbatch", "exit 1", tmp_path, monkeypatch)
    monkeypatch.delenv("SLURMD_NODENAME", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (profile := tmp_path / login_node.PROFILE).parent.mkdir(parents=True)
    profile.write_text("set-resources: {extract: {slurm_partition: a100}}")


def test_a_login_node_loads_no_large_model(study, cluster, monkeypatch):
    monkeypatch.setattr("roleprobe.cli.check.MOST_POLITE_GB", 0)
    monkeypatch.delattr(Loader, "model")
    code, output, errors = study()
    assert code == 1 and "--here" in errors
    first, _, command, *_ = output.split("\n")
    assert "login node" in first
    words = shlex.split(command)
    assert words[:4] == ["srun", "--partition=a100", "--nodes=1", "--gres=gpu:1"]
    assert words[-4:] == ["check", "--questions=2", "--configfile", "my study.yaml"]


def test_a_login_node_runs_it_when_told_to(study, cluster, monkeypatch):
    monkeypatch.setattr("roleprobe.cli.check.MOST_POLITE_GB", 0)
    code, output, _ = study("--here", extraction={"gpus": 2})
    assert code == 0 and "--gres=gpu:2" in output and "The full run, on cpu" in output


def test_the_check_names_the_way_and_warns_of_a_slow_one(study, tmp_path):
    assert "  way: tree" in study()[1]
    output = study(model=tiny.save_model(tmp_path / "mamba", "mamba"))[1]
    assert "  way: padded" in output and "Warning: This model takes a slower way" in output


def test_a_compute_node_is_no_login_node(cluster, monkeypatch):
    assert login_node.is_login_node()
    monkeypatch.setenv("SLURMD_NODENAME", "node1")
    assert not login_node.is_login_node()


@pytest.mark.slow
def test_the_check_chooses_as_a_run_does(study, tmp_path):
    model = scripted.save(tmp_path / "model", {":": "A"})
    output = study(model=model, prompts={})[1]
    chosen = extract(model, "q.jsonl", layers=[1], ladder=False).record["chosen_prefills"]
    assert list(chosen) == ["generator"]
    assert f"A run uses these prefills:\n  generator: {json.dumps(chosen['generator'])}" in output
    assert "generator: as it is 0.02" in output and "generator valid probability: 1" in output
