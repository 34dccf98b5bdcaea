"""Quick versions of the calibration, and the truth that it is measured against."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.calibration import COVERED, has_a_right_answer, ideal_values, run_study, summary
from benchmarks.ladder_worlds import WIDTH, WORLDS
from roleprobe.findings.ladder import STEPS
from roleprobe.probes.settings import Probing

QUICK = Probing(folds=3, C=1e-3)
CLEAR = [name for name in WORLDS if name != "both_evenly"]


def scored(sample, role, direction):
    rows, vectors = sample.layer(role, 5)
    return rows.to_pandas().assign(score=vectors @ direction)


def test_a_worlds_true_values_are_those_of_a_large_sample():
    world = WORLDS["belief"]
    sample, direction = world.sample(12_000, 0, [5]), world.ideal_direction("verifier", 5)
    direction += np.random.default_rng(0).normal(0, direction.std(), WIDTH)
    planted, own = (scored(sample, role, direction) for role in ("verifier", "self_verifier"))
    errors = own.query("label == 1").merge(planted.query("label == 0"), on="question_id")
    missed = planted[planted["question_id"].isin(errors["question_id"])]
    counted = {
        ("verifier", "auc"): roc_auc_score(planted["label"], planted["score"]),
        ("self_verifier", "auc"): roc_auc_score(own["label"], own["score"]),
        ("verifier", "auc_missed"): roc_auc_score(missed["label"], missed["score"]),
        ("verifier", "sides_with_model"): (errors["score_x"] < errors["score_y"]).mean(),
    }
    for (role, measure), value in counted.items():
        assert world.true_value(direction, role, 5, measure) == pytest.approx(value, abs=0.015)
    same = own.merge(planted, on=["question_id", "candidate"])
    assert len(same) > 8000 and np.allclose(same["score_x"], same["score_y"], atol=1e-4)


def test_each_worlds_right_answer_follows_from_its_true_values():
    assert [name for name, world in WORLDS.items() if has_a_right_answer(world)] == CLEAR
    for name in CLEAR:
        true = pd.Series(ideal_values(WORLDS[name]))
        losses = true[list(STEPS)].sort_values(ascending=False)
        side = "model" if true["sides_with_model"] > 0.5 else "key"
        verdict = np.select(
            [true["share"] >= 0.75, true["share"] > 0.25, true["share"] <= 0.25],
            ["shared", "partly_shared", "role_bound"],
            "no_signal",
        )
        assert WORLDS[name].obstacles == tuple(losses.index[losses > 0.05])
        assert WORLDS[name].sides_with == (side if true["auc_known"] > 0.6 else "unknown")
        assert WORLDS[name].verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("name", CLEAR)
def test_each_world_gets_its_verdict_side_obstacles_and_shortcut(name):
    layers = [5, 7] if name == "tied_layers" else [5]
    found = run_study(name, 2000, 0, QUICK, layers=layers)
    assert found["right verdict"] and found["right side and obstacle"] and found["all obstacles"]
    assert found["right shortcut"] is not False and not found["false shortcut"]
    assert found["depends on the layer"] == (name == "tied_layers")


@pytest.mark.slow
def test_small_studies_are_rarely_wrong_and_their_intervals_cover():
    worlds = ["timing", "belief", "no_signal"]
    studies = [run_study(w, 150, seed, QUICK, layers=[5, 6]) for w in worlds for seed in range(6)]
    found = summary(pd.DataFrame(studies)).loc[150, "all"]
    assert found["wrong"] <= 6 and found[list(COVERED)].min() >= 85
