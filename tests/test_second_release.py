"""What version 0.2 wrote still opens, and its monitors score the same."""

import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny
from project import ROOT

import roleprobe

STUDY = "results/sums/tiny"


@pytest.fixture
def study(tmp_path, monkeypatch):
    folder, first = tmp_path / "study", ROOT / "tests/first_release/study"
    shutil.copytree(ROOT / "tests/second_release/study", folder)
    shutil.copytree(first / "model", folder / "model")
    shutil.copy(first / "sums.jsonl", folder)
    monkeypatch.chdir(folder)
    return folder


def test_its_results_open_whole(study, tmp_path):
    results = roleprobe.Results.open(STUDY)
    assert results.verdict.name == "no_signal" and results.verdict.sentence
    assert set(results.tables) == {path.stem for path in study.glob(f"{STUDY}/tables/*")}
    assert len(results.questions) == 36 and results.questions["verifier_score"].notna().all()
    assert results.activations.layer("forced_answer", 2)[1].shape == (72, 32)
    assert results.direction("verifier", 2).shape == (32,)
    results.save(tmp_path / "copy")
    for name, table in roleprobe.Results.open(tmp_path / "copy").tables.items():
        pd.testing.assert_frame_equal(table, results.tables[name], obj=name)


@pytest.mark.slow
def test_its_cache_gives_its_states_without_a_forward_pass(study):
    found = roleprobe.extract(
        "model", "sums.jsonl", layers=[1, 2], cache="cache", prompts=tiny.untrained()
    )
    stored = roleprobe.Activations.open(STUDY)
    assert found.record["prompts_run"] == 0 and found.roles == stored.roles
    for role in stored.roles:
        (rows, states), (old_rows, old_states) = found.layer(role, 2), stored.layer(role, 2)
        assert rows["label"] == old_rows["label"]
        np.testing.assert_array_equal(states, old_states)


@pytest.mark.slow
def test_its_monitors_score_the_same(study, capsys):
    runpy.run_path("program.py")
    found = json.loads(capsys.readouterr().out.splitlines()[-1])
    for name, scores in json.loads((study / "printed.json").read_text()).items():
        for ours, theirs in zip(found[name], scores, strict=True):
            assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-4)
