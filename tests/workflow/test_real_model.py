"""The smallest real model, which these tests download."""

import json
import os
import re
import shlex
import sys
import sysconfig
from contextlib import chdir
from pathlib import Path

import pandas as pd
import plain
import pytest
import tiny
import torch
import yaml
from project import ROOT, Project, assert_same_results, run_command
from recompute import assert_tables_follow_from_scores
from transformers import AutoModelForCausalLM, AutoTokenizer

import roleprobe

SMOKE = ROOT / "config/smoke.yaml"
[MODEL] = yaml.safe_load(SMOKE.read_text())["models"]
STUDY = "results/quiz/my-model"
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("real model")]


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    """The tutorial at the smoke study's size, from a wheel. Dependencies are borrowed."""
    base = tmp_path_factory.mktemp("installed")
    run_command([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", base], ROOT)
    run_command([sys.executable, "-m", "venv", "--without-pip", "env"], base)
    [wheel], [packages] = base.glob("*.whl"), base.glob("env/lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", base / "env/bin/python"]
    run_command([*pip, "install", "--no-deps", "--no-index", wheel], base)
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (folder := base / "my study").mkdir()
    with chdir(folder):
        follow_the_tutorial(base / "env/bin")
    assert (folder / "workflow/profiles/slurm/config.yaml").exists()
    [log] = (path.read_text() for path in folder.glob("logs/runs/*"))
    assert str(packages) in log and str(ROOT) + "/Snakefile" not in log
    return folder


def follow_the_tutorial(programs):
    """What each command prints is kept in a file of its name."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    names, cheaply = {}, {"check": ["--questions=2"], "run": ["-c1"]}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.S):
        if language == "python":
            exec(text.replace("questions=300", "questions=48"), names)
        elif language == "yaml":
            config = yaml.safe_load(SMOKE.read_text()) | yaml.safe_load(text)
            config["models"][0] |= {key: MODEL[key] for key in ("id", "revision", "layers")}
            Path("config/config.yaml").write_text(yaml.safe_dump(config))
        elif language == "sh":
            program, command, *arguments = shlex.split(text)
            line = [programs / program, command, *arguments, *cheaply.get(command, [])]
            Path(f"{command}.txt").write_text(run_command(line, ".", env=environment).log)


def test_the_tutorial_runs_from_a_wheel(smoke):
    assert len((smoke / "questions.txt").read_text().splitlines()) == 48
    assert "On 2 of 48 questions" in (smoke / "check.txt").read_text()
    study = smoke / STUDY
    assert_tables_follow_from_scores(study)
    assert "not shown to beat chance" in (study / "summary.md").read_text()
    assert_plain_activations(study, MODEL["layers"])
    printed = (smoke / "run.txt").read_text()
    assert len(printed.splitlines()) <= 60 and "not shown to beat chance" in printed


def test_the_notebook_analyze_and_the_workflow_give_the_same_tables(smoke, tmp_path, cli):
    config, study = yaml.safe_load(SMOKE.read_text()), smoke / STUDY
    activations = roleprobe.extract(
        MODEL["id"],
        roleprobe.load_questions("facts", questions=48),
        layers=MODEL["layers"],
        revision=MODEL["revision"],
        cache=smoke / "cache",
    )
    results = roleprobe.compare_roles(activations, config["probe"], config["bootstrap"], cores=1)
    assert cli("analyze", study, "--out", tmp_path, "--configfile", SMOKE, "--cores", 1)[0] == 0
    assert_same_results(tmp_path, study)
    stored = roleprobe.Results.open(study).tables
    assert set(stored) == set(results.tables) == {path.stem for path in study.glob("tables/*")}
    for name, table in stored.items():
        pd.testing.assert_frame_equal(results.tables[name], table, atol=1e-8, rtol=1e-6, obj=name)


def assert_plain_activations(study, layers):
    model = AutoModelForCausalLM.from_pretrained(
        MODEL["id"], revision=MODEL["revision"], dtype=torch.float32
    )
    tokenizer = AutoTokenizer.from_pretrained(MODEL["id"], revision=MODEL["revision"])
    for role in ("generator", "verifier", "self_verifier"):
        for row in (
            pd.read_parquet(study / f"answers/{role}.parquet")
            .dropna(subset="label")
            .iloc[::23]
            .itertuples()
        ):
            states, _ = plain.forward(model, tokenizer.encode(row.prompt, add_special_tokens=False))
            for layer in layers:
                stored = pd.read_parquet(study / f"activations/{role}/layer{layer}.parquet")
                vector = stored.set_index(["question_id", "candidate"])["activation"][
                    row.question_id, row.candidate
                ]
                assert plain.relative_error(vector, states[layer, -1]) < 1e-4


def test_an_open_answer_study(tmp_path, cli):
    capitals = {
        "France": "Paris",
        "Italy": "Rome",
        "Japan": "Tokyo",
        "Spain": "Madrid",
        "Germany": "Berlin",
    }
    capitals |= {"Russia": "Moscow", "Egypt": "Cairo", "Greece": "Athens", "China": "Beijing"}
    # No model can know these.
    capitals |= {
        f"{start}ovia": f"{start}grad"
        for start in ("Bl", "Dr", "Fl", "Gr", "Kl", "Pr", "Sn", "Tr", "Zv")
    }
    records = [
        {"question": f"What is the capital of {k}?", "answer": [v]} for k, v in capitals.items()
    ]
    project = Project(tmp_path, MODEL["id"], ladder=False)
    tiny.write_questions(tmp_path / "sums.jsonl", records)
    project.amend("models", revision=MODEL["revision"], layers=[30])
    project.amend("extraction", way="auto")
    project.run("results/sums/tiny/summary.md", "results/sums/tiny/scores.parquet")
    answers = pd.read_parquet(tmp_path / "results/sums/tiny/answers/generator.parquet")
    graded = answers[answers["status"] == "answered"]
    for row in graded.itertuples():
        assert row.label == (
            not any(k in row.prompt and v in row.reply for k, v in capitals.items())
        )
    assert answers.loc[answers["status"] != "answered", "label"].isna().all()
    shown = pd.read_parquet(tmp_path / "results/sums/tiny/answers/verifier.parquet")["candidate"]
    assert set(shown) == set(capitals.values())
    assert_tables_follow_from_scores(tmp_path / "results/sums/tiny")
    assert_plain_activations(tmp_path / "results/sums/tiny", [30])
    asked = tiny.write_questions(
        tmp_path / "new.jsonl", [{"question": "What is the capital of France?"}]
    )
    scored = json.loads(cli("score", tmp_path / "results/sums/tiny/monitor", asked)[1])
    assert "Paris" in scored["answer"] and 0 < scored["p_wrong"] < 1
