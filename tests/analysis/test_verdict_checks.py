"""What qualifies a verdict: its layer, permuted probes, shortcuts and further draws of folds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from recompute import assert_tables_follow_from_scores, assert_the_ladder_follows_from_scores

import roleprobe
from benchmarks.ladder_worlds import WORLDS
from benchmarks.worlds import World
from roleprobe.files.csv_files import write_tables
from roleprobe.findings.shortcuts import explained
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.outputs import detectors, log_odds
from roleprobe.probes.settings import Probing
from roleprobe.statistics.resampling import auc_draws, interval, over_splits
from roleprobe.study.in_memory import Analysis

QUICK = {"probe": {"folds": 3, "C": 1e-3}, "bootstrap": {"resamples": 200}, "cores": 1}


def two_roles(sample, change=lambda role, rows, layer, vectors: vectors):
    rows = {role: sample.rows(role) for role in ("generator", "verifier")}
    vectors = {
        role: {k: change(role, own, k, sample.layer(role, k)[1]) for k in sample.layers}
        for role, own in rows.items()
    }
    return roleprobe.Activations(rows, vectors)


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_a_layer_at_which_the_verifier_has_learnt_nothing_decides_nothing(sign):
    """At layer 1 the errors lie far out along the direction that noise gave the probe."""
    sample = WORLDS["timing"].sample(1200, 0, layers=[1, 5])
    noise = Analysis(two_roles(sample), Probing(**QUICK["probe"])).directions.get("verifier", 1)

    def change(role, rows, layer, vectors):
        moved = (role, layer) == ("generator", 1)
        return vectors + moved * sign * np.outer(rows["label"], 3 * noise / np.linalg.norm(noise))

    results = roleprobe.compare_roles(two_roles(sample, change), **QUICK)
    found, sweep = results.verdict.evidence, results.tables["layer_sweep"]
    lucky = sweep.query("train_role == 'verifier' and test_role == 'generator' and layer == 1")
    assert sign * (lucky["auc"].item() - 0.5) > 0.3
    assert lucky["null_high"].item() - lucky["null_low"].item() > 0.6
    assert (found["verdict"], found["layer"]) == ("role_bound", 5)
    assert not found["inverted"] and not found["inverted_at_matched_layer"]
    selected = results.tables["headline"].set_index("signal").loc["transfer_selected", "layer"]
    assert selected == (1 if sign > 0 else 5)


@pytest.mark.slow
def test_the_letter_is_named_when_it_is_all_that_the_roles_share():
    results = roleprobe.compare_roles(two_roles(WORLDS["letter"].sample(900, 0, [5])), **QUICK)
    assert results.verdict.shortcuts == ("letter",)
    scores = results.scores.query("train_role == 'verifier' and test_role == 'verifier'")
    pairs = scores.pivot(index="question_id", columns="label", values="score")
    paired = results.tables["headline"].set_index("signal").loc["paired_accuracy", "value"]
    assert paired == pytest.approx((pairs[1] > pairs[0]).mean())


@pytest.mark.slow
@pytest.mark.parametrize(("column", "name"), [("subject", "subject"), ("prompt_length", "length")])
def test_a_subject_or_a_length_that_carries_the_errors_is_named(column, name):
    sample, random = World("shared", 20).sample(900, 0), np.random.default_rng(0)
    table, judged = sample.tables["generator"], sample.tables["verifier"]["label"].to_numpy()
    axis = sample.vectors["verifier"].T @ (2 * judged - 1) / judged.sum()
    labels = table["label"].to_numpy()
    feature = np.round(2 * labels + random.normal(size=900)).astype(int) + 10
    sample.vectors["generator"] += np.outer(feature - labels / 1.35 * 1.1, axis)
    values = pa.array(feature).cast(table.schema.field(column).type)
    sample.tables["generator"] = table.set_column(table.column_names.index(column), column, values)
    assert roleprobe.compare_roles(sample.activations(), **QUICK).verdict.shortcuts == (name,)


@pytest.mark.slow
def test_further_draws_of_the_folds_are_averaged_and_the_first_is_unchanged(tmp_path):
    sample = two_roles(WORLDS["truth"].sample(120, 0, layers=[4, 5]))
    once = roleprobe.compare_roles(sample, **QUICK)
    thrice = roleprobe.compare_roles(sample, **QUICK | {"probe": QUICK["probe"] | {"repeats": 3}})
    write_tables(thrice.tables, *(tmp_path / "tables" / f"{name}.csv" for name in thrice.tables))
    thrice.scores.to_parquet(tmp_path / "scores.parquet")
    assert_tables_follow_from_scores(tmp_path, repeats=3)
    assert_the_ladder_follows_from_scores(tmp_path)
    pd.testing.assert_frame_equal(
        thrice.scores.query("fold < 3").reset_index(drop=True), once.scores
    )
    folds = thrice.scores.groupby("question_id")["fold"].unique().map(lambda f: tuple(f % 3))
    assert folds.nunique() > 15
    pd.testing.assert_frame_equal(thrice.tables["paper"], once.tables["paper"])
    assert len(thrice.questions) == 120


@pytest.mark.parametrize(
    ("transfer", "left", "error", "whole", "part"),
    [
        (0.7, 0.52, 0.005, True, False),
        (0.7, 0.58, 0.005, True, False),
        # Little is left, but that is not shown.
        (0.7, 0.52, 0.05, False, True),
        (0.7, 0.67, 0.005, False, True),
        (0.7, 0.7, 0.005, False, False),
        (0.7, 0.52, 0.2, False, False),
        (0.5, 0.4, 0.005, False, False),
    ],
)
def test_a_shortcut_explains_all_of_a_transfer_a_part_or_none(transfer, left, error, whole, part):
    noise = np.append(0, np.random.default_rng(0).normal(size=400))
    found = explained(transfer - 0.005 * noise, left + error * noise)
    assert found == {"explains": whole, "explains_part": part}


def test_an_interval_covers_the_spread_between_draws_of_the_folds():
    draws = [np.array([[[wins] * 301, [100.0] * 301]]) for wins in (60.0, 70.0, 74.0)]
    assert interval(auc_draws(over_splits(draws))) == pytest.approx((0.68, 0.60, 0.74))


def judged_answers(candidates, order):
    """Each question has two wrong answers and a right one, which the two roles sort differently."""
    ids, labels = np.repeat([f"q{n}" for n in range(6)], 3), np.tile([0, 1, 1], 6)
    verdicts = np.linspace(0.1, 0.9, 18)
    rows = pd.DataFrame({"question_id": ids, "label": labels, "candidate": candidates})
    tables = {
        "generator": rows,
        "verifier": rows,
        "self_verifier": rows.assign(wrong_probability=verdicts),
    }
    vectors = {role: {1: np.ones((18, 2))} for role in tables}
    sample = roleprobe.Activations(tables, vectors)
    tables = {role: sample.rows(role) for role in tables}
    tables["self_verifier"] = tables["self_verifier"].take(order)
    return detectors(assign_folds(tables, 3, 0)).get("own_verdict"), log_odds(verdicts)


def test_rows_of_two_roles_are_paired_by_key_or_not_at_all():
    swapped = np.arange(18).reshape(6, 3)[:, [0, 2, 1]].ravel()
    np.testing.assert_allclose(*judged_answers(list("ABC") * 6, swapped))
    assert judged_answers([None] * 18, swapped)[0] is None
    assert judged_answers(list("ABC") * 6, np.arange(1, 18))[0] is None
