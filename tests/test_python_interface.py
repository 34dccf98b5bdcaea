"""The documented Python examples run as written, on a tiny model and a small workbook."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tiny
from project import ROOT

import roleprobe
from benchmarks.worlds import World
from roleprobe.findings import controls as control_table
from roleprobe.probes import controls
from roleprobe.study.products import PRODUCTS

QUICK = {"probe": {"folds": 3, "C": 1e-3}, "bootstrap": {"resamples": 40}, "cores": 1}


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)


def answering(**config):
    """A random model whose likeliest token is always a letter, so that the defaults accept it."""
    model = tiny.make_model(tie_word_embeddings=False, **config)
    head, letters = (
        model.lm_head.weight.data,
        tiny.make_tokenizer().convert_tokens_to_ids([*"ABCD"]),
    )
    first = head[letters[:2]] * 100
    head[letters[:2]], head[letters[2:]] = first, -first
    return model


@pytest.fixture
def quiz(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"id": f"item-{n}", "question": r["question"], "answer": r["answer"], "fold": "mine"}
        | dict(zip("ABCD", r["choices"], strict=True))
        for n, r in enumerate(tiny.sums(40))
    ]
    # The first question comes again, under another id.
    table = pd.DataFrame([*rows, rows[0] | {"id": "again"}])
    table.to_excel("quiz.xlsx", index=False)
    return table


@pytest.mark.slow
def test_the_readmes_notebook(quiz, tmp_path):
    [example] = examples("README.md")
    names = {"model": answering(num_hidden_layers=1), "tokenizer": tiny.make_tokenizer()}
    exec(example, names)
    results, asked = names["results"], names["results"].questions
    assert list(asked["id"]) == list(quiz["id"]) and set(asked["your_fold"]) == {"mine"}
    assert list(asked["label"]) == list(asked["answer"] != quiz["answer"])
    scores = results.scores.query("train_role == 'verifier' and test_role == 'generator'")
    expected = scores.groupby("question_id")["score"].first()[asked["question_id"]]
    np.testing.assert_allclose(asked["verifier_score"], expected)
    assert results.figure("ladder").png.startswith(b"\x89PNG")

    out = tmp_path / "out"
    for name, product in PRODUCTS.items():
        assert all((out / place).exists() == (name != "audit") for place in product.places)
    cases = re.search(r'id="case-data">(.*?)</script>', (out / "errors.html").read_text())[1]
    assert {case["id"] for case in json.loads(cases)} == set(asked.query("label == 1")["id"])
    opened = roleprobe.Results.open(out)
    assert opened.verdict.sentence == results.verdict.sentence
    assert opened.tables.keys() == results.tables.keys()
    for name, table in opened.tables.items():
        pd.testing.assert_frame_equal(table, results.tables[name])
    pd.testing.assert_frame_equal(opened.questions, asked)
    assert (opened.direction("own_answer", 1) == results.direction("own_answer", 1)).all()


@pytest.mark.slow
def test_the_python_page(quiz, tmp_path, undrawn):
    model = tiny.save_model(tmp_path / "model", num_hidden_layers=2)
    answering(num_hidden_layers=2).save_pretrained(model)
    code = "\n".join(examples("docs/python.md"))
    code = code.replace("HuggingFaceTB/SmolLM2-1.7B-Instruct", str(model))
    code = re.sub(r"\b12\b", "1", code.replace("[12, 18]", "[1]")).replace("2000", "40")
    exec(code, names := {})
    assert len(names["missed"]) == 10 and names["direction"].shape == (32,)
    assert names["other"].provenance["config"]["probe"]["kind"] == "mean_difference"
    assert names["own"].roles == ["generator", "verifier"]


@pytest.mark.slow
def test_a_new_control_is_one_function_and_one_entry(monkeypatch):
    function, entry = examples("docs/architecture.md")
    monkeypatch.setattr(controls, "CONTROL_FITS", list(controls.CONTROL_FITS))
    exec(function, dict(vars(controls)))
    added = {"first_component": eval(entry, vars(control_table))}
    monkeypatch.setitem(control_table.CONTROLS, "Is one axis enough?", added)
    results = roleprobe.compare_roles(World("shared", 16).sample(200, 0).activations(), **QUICK)
    found = results.tables["controls"].set_index("control").loc["first_component"]
    ceiling = results.verdict.evidence["ceiling"]
    assert found["low"] < found["auc"] < found["high"]
    assert found["difference"] == pytest.approx(found["auc"] - ceiling)


@pytest.mark.slow
def test_directions_are_in_raw_coordinates():
    sample = World("shared", 16).sample(200, 0)
    results = roleprobe.compare_roles(sample.activations(7), **QUICK)
    for role, vectors in sample.vectors.items():
        wrong = sample.tables[role]["label"].to_numpy() == 1
        expected = vectors[wrong].mean(0) - vectors[~wrong].mean(0)
        found = results.direction(role, 7, kind="mean_difference")
        np.testing.assert_allclose(found, expected, atol=1e-4)
    scores = sample.vectors["generator"] @ results.direction("generator", 7)
    assert np.corrcoef(scores, results.questions["generator_score"])[0, 1] > 0.9
    with pytest.raises(roleprobe.UserError, match="layer7"):
        results.direction("verifier", 8)


def test_a_slip_in_a_call_names_the_key(tmp_path):
    activations = World("shared", 16).sample(40, 0).activations()
    with pytest.raises(roleprobe.UserError, match=r"`probe.fold` is not valid.*folds"):
        roleprobe.compare_roles(activations, probe={"fold": 3})
    with pytest.raises(roleprobe.UserError, match=r"Activations\.open"):
        roleprobe.compare_roles("results")
    with pytest.raises(roleprobe.UserError, match="results/<dataset>/<model>"):
        roleprobe.Results.open(tmp_path)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, roleprobe; roleprobe.Question, roleprobe.UserError; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "transformers", "pandas", "numpy", "snakemake"}
