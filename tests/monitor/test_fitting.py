from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

from benchmarks.worlds import Sample, World
from roleprobe.monitor.familiarity import Drift, Familiar
from roleprobe.monitor.fitting import THRESHOLD_FOLD
from roleprobe.monitor.threshold import NEVER, alarm, alarm_note, right_answers_needed
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.probes.settings import Probing
from roleprobe.study.in_memory import Analysis

QUICK = Probing(folds=3, C=0.01, seed=0)


def with_answers(sample, forced):
    """`own_answer` is the generator's twin, and `forced_answer` has the verifier's rows."""
    tables = {"own_answer": sample.tables["generator"], "forced_answer": sample.tables["verifier"]}
    vectors = {"own_answer": sample.vectors["generator"], "forced_answer": forced}
    return Sample(sample.tables | tables, sample.vectors | vectors)


@pytest.mark.slow
def test_a_monitor_is_calibrated_on_fresh_planted_questions():
    world = World("orthogonal", 32)
    analysis = Analysis(world.sample(2000, 0).activations(), Probing(folds=4, seed=0))
    fitted, rows = analysis.fitted_monitors["generator"], analysis.splits[0]["generator"]
    assert fitted.calibration.uses_confidence

    fresh = world.sample(20_000, 1)
    table = fresh.tables["generator"].to_pandas()
    p_wrong = fitted.calibration.p_wrong(
        fitted.probe.score(fresh.vectors["generator"]),
        confidence_features(*table[list(CONFIDENCE_COLUMNS)].T.values),
    )
    bins = table.assign(p=p_wrong).groupby(pd.qcut(p_wrong, 5))[["label", "p"]].mean()
    np.testing.assert_allclose(bins["label"], bins["p"], atol=0.04)
    held_out = roc_auc_score(rows.labels, fitted.held_out)
    assert roc_auc_score(table["label"], p_wrong) == pytest.approx(held_out, abs=0.025)
    assert held_out > roc_auc_score(rows.labels, fitted.confidence_alone) + 0.05
    found = alarm(fitted.calibrated[rows.labels[rows.folds == THRESHOLD_FOLD] == 0], 0.1)
    low, high = found["false_alarm_range"]
    assert 0.06 < low < (p_wrong[table["label"] == 0] > found["threshold"]).mean() < high < 0.14


def test_the_questions_that_set_the_threshold_fit_and_choose_nothing():
    world = World("shared", 16)
    layers = [world.sample(90, 0, layer) for layer in (1, 2)]
    layers = [with_answers(sample, sample.vectors["verifier"]) for sample in layers]

    def fit(spoilt_fold):
        activations = layers[0].activations()
        roles, random = Analysis(activations, QUICK).splits[0], np.random.default_rng(0)
        vectors = {role: {} for role in roles}
        for layer, sample in enumerate(layers, 1):
            for role, rows in roles.items():
                found = sample.activations().layer(role, 1)[1].copy()
                spoilt = rows.folds == spoilt_fold
                found[spoilt] = random.normal(size=found[spoilt].shape) * layer
                vectors[role][layer] = found
        rows = {role: activations.rows(role) for role in roles}
        return Analysis(type(activations)(rows, vectors), QUICK).fitted_monitors

    whole, same, other = fit(None), fit(THRESHOLD_FOLD), fit(THRESHOLD_FOLD + 1)
    for role in ("generator", "own_answer"):
        assert whole[role].layer == same[role].layer
        assert whole[role].calibration == same[role].calibration != other[role].calibration
        assert (whole[role].probe.weights == same[role].probe.weights).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_forced_answers_train_only_where_they_help(sign):
    """Their planted signal is strong, and points the same way as the model's own or against it."""
    sample = World("shared", 48, strength=0.8).sample(150, 3)
    strong = World("shared", 48, strength=2.0 * sign).sample(150, 3).vectors["verifier"]
    centred = strong - strong.mean(0) + sample.vectors["generator"].mean(0)
    found = Analysis(with_answers(sample, centred).activations(), QUICK).fitted_monitors
    assert found["own_answer"].uses_forced == (sign == 1)
    labels = sample.tables["generator"]["label"]
    gain = np.subtract(
        *(roc_auc_score(labels, found[r].held_out) for r in ("own_answer", "generator"))
    )
    assert gain > 0 if sign == 1 else gain == pytest.approx(0, abs=0.02)


def test_rows_without_the_answers_odds_give_no_monitor():
    sample = World("shared", 16).sample(60, 0)
    bare = {role: pa.table(t.select(["question_id", "label"])) for role, t in sample.tables.items()}
    assert Analysis(replace(sample, tables=bare).activations(), QUICK).fitted_monitors == {}


@given(st.integers(0, 300), st.sampled_from([0.01, 0.05, 0.1, 0.25, 1 / 3, 0.5, 0.9]))
def test_each_answer_left_out_in_turn_is_flagged_at_most_at_the_rate(count, rate):
    scores = np.random.default_rng(count).random(count + 1)
    flags = [scores[n] > alarm(np.delete(scores, n), rate)["threshold"] for n in range(count + 1)]
    assert rate - 1 / (count + 1) < np.mean(flags) <= rate + 1e-12
    assert any(flags) == (count >= right_answers_needed(rate))


def test_the_note_says_how_far_the_rate_strays_or_how_many_questions_would_do():
    found = alarm(np.linspace(0, 0.9, 99), 0.1)
    np.testing.assert_allclose(found["false_alarm_range"], beta(10, 90).ppf([0.025, 0.975]))
    assert "between 5.0% and 16.6%" in alarm_note(found, 0.1)
    few = alarm(np.linspace(0, 0.9, 4), 0.1)
    assert few["threshold"] == NEVER
    note = alarm_note(few, 4 / 40)
    assert "never flags" in note and "needs 9 right" in note and "about 90 questions" in note


def warnings_for(familiar, states):
    drift = Drift(familiar)
    return [text for state in states if (text := drift.warning(familiar.distance(state)))]


@pytest.mark.parametrize("known", [12, 40, 300])
def test_inputs_like_the_known_ones_bring_no_warning_and_shifted_ones_bring_one(known):
    for seed in range(5):
        states = World("shared", 64).sample(known + 400, seed).vectors["generator"]
        familiar, fresh = Familiar.of(states[:known]), states[known:]
        assert not warnings_for(familiar, fresh)
        [warning] = warnings_for(familiar, fresh + 1.5 * states.std(0))
        assert "--recalibrate" in warning
    assert "very far" in warnings_for(familiar, fresh[:1] + 20 * states.std(0))[0]


def test_a_known_states_distance_is_measured_as_a_new_ones_would_be():
    states = np.random.default_rng(0).normal(size=(30, 5)) * [1, 2, 3, 4, 5]
    left_out = [Familiar.of(np.delete(states, n, 0)).distance(states[n]) for n in range(30)]
    np.testing.assert_allclose(Familiar.of(states).distances, sorted(left_out), rtol=0.01)
    assert Familiar.of(np.ones((30, 5))) is None
