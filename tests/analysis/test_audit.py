"""The user's own probes, audited on planted worlds."""

import numpy as np
import pandas as pd
import pytest
import recompute
from sklearn.metrics import roc_auc_score

import roleprobe
from benchmarks import rivals
from benchmarks.ladder_worlds import WORLDS
from roleprobe import Probe, UserError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("undrawn")]
SETTINGS = {"probe": {"folds": 3, "C": 1e-2}, "bootstrap": {"resamples": 200}, "cores": 1}


def audit(world):
    axis = WORLDS[world].ideal_direction("verifier", 5)
    probes = {"axis": Probe(axis, 5), "007": Probe(-axis, 5)}
    return roleprobe.compare_roles(WORLDS[world].sample(400, 0, [5]), probes=probes, **SETTINGS)


@pytest.fixture(scope="module")
def belief():
    return audit("belief")


@pytest.fixture(scope="module")
def truth():
    return audit("truth")


def measures(results, probe):
    table = results.tables["audit"]
    return table[table["probe"] == probe].set_index(["measure", "test_role"]).sort_index()


def test_a_planted_axis_gets_scikit_learns_auc_in_every_role(truth):
    axis, aucs = WORLDS["truth"].ideal_direction("verifier", 5), measures(truth, "axis").loc["auc"]
    assert set(aucs.index) == set(truth.activations.roles)
    fold_of = truth.scores.groupby("question_id")["fold"].first()
    for role, found in aucs.iterrows():
        rows, states = truth.activations.layer(role, 5)
        rows = rows.to_pandas().assign(score=states @ axis)
        folds = [own for _, own in rows.groupby(rows["question_id"].map(fold_of))]
        pairs = [own["label"].sum() * (1 - own["label"]).sum() for own in folds]
        expected = [roc_auc_score(own["label"], own["score"]) for own in folds]
        assert found["value"] == pytest.approx(np.average(expected, weights=pairs), abs=1e-9)
        assert found["low"] < roc_auc_score(rows["label"], rows["score"]) < found["high"]


def test_it_sides_with_the_model_in_a_world_of_belief_and_else_with_the_key(belief, truth):
    assert belief.audits["axis"].why.startswith("The probe sides with the model")
    found = measures(belief, "axis")["value"]
    loss = found["auc", "forced_answer"] - found["auc", "own_answer"]
    assert found["loss_label", "own_answer"] == pytest.approx(loss)
    assert truth.audits["axis"].why.startswith("The probe sides with the answer key")
    assert truth.audits["axis"].sentence.startswith("It catches them, with")
    # Belief is all in the outputs, and truth is not.
    assert truth.audits["axis"].worth.startswith("Yes")
    assert belief.audits["axis"].worth.startswith("It is not shown to add")


def test_a_reversed_probe_is_reported_and_never_flipped(truth):
    right, turned = measures(truth, "axis")["value"], measures(truth, "007")["value"]
    np.testing.assert_allclose(turned["auc"], 1 - right["auc"])
    assert turned["gain", "generator"] == 0 < right["gain", "generator"]
    assert "no fold gives it a positive weight" in truth.audits["007"].worth
    assert "seems reversed" in truth.audits["007"].sentence
    assert [found.seems_reversed for found in truth.audits.values()] == [False, True]


def test_a_stored_audit_follows_from_its_scores_and_takes_more_probes(truth, tmp_path, caplog):
    truth.save(study := tmp_path / "study")
    for page in ("summary.md", "report.html"):
        text = (study / page).read_text()
        assert "Is axis worth having?" in text and "was not trained on" in text
    scores = pd.read_parquet(study / "audit/scores.parquet").query("train_role == 'axis'")
    both = scores.query("control == 'with_rival'")
    rival = pd.read_parquet(study / "controls/scores.parquet").query("control == 'best_rival'")
    gain = recompute.fold_weighted_auc(both) - recompute.fold_weighted_auc(rival)
    assert measures(truth, "axis").loc[("gain", "generator"), "value"] == pytest.approx(gain)

    again = roleprobe.recompute(study, {"own": truth.probe("generator")})
    assert "trained on these very questions" in caplog.text
    table = again.tables["audit"]
    pd.testing.assert_frame_equal(table[table["probe"] != "own"], truth.tables["audit"])
    again.save(tmp_path / "more", activations=False)
    assert list(roleprobe.Results.open(tmp_path / "more").audits) == ["axis", "007", "own"]
    with pytest.raises(UserError, match="lacks its activations"):
        roleprobe.recompute(tmp_path / "more", {"own": truth.probe("verifier")})


@pytest.mark.parametrize(
    ("probes", "message"),
    [
        ({"mine": Probe(np.ones(9), 1)}, "states of 9 numbers, and those of this model have 8"),
        ({"mine": Probe(np.ones(8), 3)}, r"layers \[1, 2\]. Add it"),
        ({"mine": Probe(np.ones(8))}, "no `layer`"),
        ({"<b>": Probe(np.ones(8), 1)}, "Rename"),
        ({"mine": np.ones(8)}, "by name"),
        (Probe(np.ones(8), 1), "by name"),
    ],
)
def test_a_probe_that_does_not_fit_is_refused_before_any_fit(probes, message, monkeypatch):
    monkeypatch.setattr("roleprobe.study.in_memory.fit_bases", None)
    with pytest.raises(UserError, match=message):
        roleprobe.compare_roles(rivals.sample(40, 0), probes=probes, **SETTINGS)


def test_analyze_audits_the_configs_probes_against_text_and_samples(cli, tmp_path):
    rivals.sample(500, 1).save(tmp_path / "given")
    np.save(tmp_path / "private.npy", rivals.PROBES["private"].weights)
    (config := tmp_path / "config.yaml").write_text(
        "{probe: {folds: 3, C: 0.1}, bootstrap: {resamples: 200},"
        " probes: [{name: mine, file: private.npy, layer: 2}]}"
    )
    out = tmp_path / "out"
    code, said, _ = cli("analyze", tmp_path / "given", "--out", out, "--configfile", config)
    assert code == 0
    assert "Is mine worth having? Yes, on top of the best rival (the model's outputs, the" in said
    results = roleprobe.recompute(out)
    assert results.verdict.evidence["rivals"] == "outputs text samples"
    detectors = results.tables["detectors"].set_index("detector")
    assert detectors.loc[["outputs", "text", "samples"], "auc"].is_monotonic_increasing
    assert list(detectors.loc[["text", "agreement", "best_rival"], "passes"]) == [0, 4, 4]
    assert "further samples" in results.verdict.worth and "topic" not in said
    pd.testing.assert_frame_equal(*(r.tables["detectors"] for r in (results, results.open(out))))
