import json
import shlex

import pytest
import tiny
import torch
import yaml
from project import stand_in

from roleprobe.cli import login_node
from roleprobe.extraction.prefills import choose_prefills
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


def test_a_compute_node_is_no_login_node(cluster, monkeypatch):
    assert login_node.is_login_node()
    monkeypatch.setenv("SLURMD_NODENAME", "node1")
    assert not login_node.is_login_node()


def save_model_that_needs_a_colon(folder, says="A"):
    """After a colon it says one thing, whatever came before. Elsewhere it is at a loss."""
    model, tokenizer = tiny.make_model(initializer_range=0.001), tiny.make_tokenizer()
    colon, letter = tokenizer.convert_tokens_to_ids([":", says])
    with torch.no_grad():
        model.model.embed_tokens.weight[:, 0] = 0
        model.model.embed_tokens.weight[colon, 0] = 1
        model.lm_head.weight[letter, 0] = 2
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return folder


def prefill_report(output):
    return output[output.index("with each prefill") : output.index("The full run")]


@pytest.mark.slow
def test_the_best_prefill_is_found_blind_and_its_line_works(study, tmp_path):
    model = save_model_that_needs_a_colon(tmp_path / "model")
    report = prefill_report(study(model=model)[1])
    shifted = [row | {"answer": "A" if row["answer"] != "A" else "B"} for row in tiny.sums(12)]
    assert prefill_report(study(model=model, questions=shifted)[1]) == report

    advice = yaml.safe_load(report.strip().split("\n")[-1])
    assert list(advice["prompts"]) == ["generator"]
    assert advice["prompts"]["generator"]["prefill"].endswith(":")
    after = study(model=model, **advice)[1]
    assert "generator valid probability: 0.99" in after
    assert "generator:" not in prefill_report(after)


@pytest.mark.slow
def test_the_reworded_verifier_gets_a_prefill_of_its_own(study, tmp_path):
    model = save_model_that_needs_a_colon(tmp_path / "model", says="Y")
    prompts = {
        "verifier": {"words": ["Y", "N"], "prefill": "Answer:"},
        "reworded_verifier": {"prefill": "So"},
    }
    report = prefill_report(study(model=model, ladder=True, prompts=prompts)[1])
    advice = yaml.safe_load(report.strip().split("\n")[-1])["prompts"]
    assert list(advice) == ["reworded_verifier"]
    after = study(model=model, ladder=True, prompts=prompts | advice)[1]
    assert "reworded verifier valid probability: 0.99" in after


@pytest.mark.parametrize(
    ("verifier", "reworded", "expected"),
    [
        ((0.90, 0.93, 0.7), (0.24, 0.56, 0.83), {"reworded_verifier": "b"}),
        ((0.30, 0.90, 0.7), (0.24, 0.81, 0.83), {"verifier": "a", "reworded_verifier": "a"}),
        ((0.30, 0.90, 0.7), (0.95, 0.40, 0.50), {"verifier": "a", "reworded_verifier": ""}),
        ((0.30, 0.34, 0.1), (0.30, 0.34, 0.10), {}),
    ],
)
def test_the_rewording_shares_the_verifiers_prefill_if_it_suits(verifier, reworded, expected):
    shares = {"verifier": verifier, "reworded_verifier": reworded}
    by_prefill = {role: dict(zip(("", "a", "b"), own, strict=True)) for role, own in shares.items()}
    assert choose_prefills(by_prefill) == expected
