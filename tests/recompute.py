"""A study's AUCs from `scores.parquet`, by scikit-learn and SciPy alone."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

SIGNALS = {
    "within_verifier": ("verifier", "verifier"),
    "within_generator": ("generator", "generator"),
    "transfer_selected": ("verifier", "generator"),
}
STORED_AS = {
    name: stored
    for stored, names in {
        "": (
            "within_self_verifier",
            "verifier_to_self_verifier",
            "self_verifier_to_generator",
            "question_only",
        ),
        "with_outputs": ("outputs_and_generator_probe", "outputs_and_verifier_probe"),
        "equal_rows": ("ceiling_equal_rows", "transfer_equal_rows"),
        "joint": ("joint_on_generator", "joint_on_verifier"),
        "erased": ("generator_after_erasure", "verifier_after_erasure"),
    }.items()
    for name in names
}


def fold_weighted_auc(scores):
    """By Mann and Whitney's ranks, since a study has thousands of folds to check."""
    folds, labels, values = (scores[name].to_numpy() for name in ("fold", "label", "score"))
    wins = pairs = 0
    for fold in np.unique(folds):
        is_wrong = labels[folds == fold] == 1
        wrong = is_wrong.sum()
        wins += rankdata(values[folds == fold])[is_wrong].sum() - wrong * (wrong + 1) / 2
        pairs += wrong * (~is_wrong).sum()
    return wins / pairs


def pooled_auc(scores):
    return roc_auc_score(scores["label"].to_numpy(), scores["score"].to_numpy())


def assert_tables_follow_from_scores(folder, repeats=1):
    scores = pd.read_parquet(folder / "scores.parquet")
    assert (scores.groupby("question_id")["fold"].nunique() == repeats).all()
    series = scores.groupby(["train_role", "test_role", "layer"])
    sweep = pd.read_csv(folder / "tables/layer_sweep.csv")
    assert len(sweep) == series.ngroups
    for row in pd.concat([sweep, pd.read_csv(folder / "tables/transfer_matrix.csv")]).itertuples():
        own = series.get_group((row.train_role, row.test_role, row.layer))
        assert row.auc == pytest.approx(fold_weighted_auc(own), abs=1e-9)
        draws = own.groupby(own["fold"] * repeats // (scores["fold"].max() + 1))
        pooled = np.mean([pooled_auc(draw) for _, draw in draws])
        assert row.auc_pooled == pytest.approx(pooled, abs=1e-9)

    headline = pd.read_csv(folder / "tables/headline.csv", index_col="signal")
    value, matched = headline["value"], headline.loc["within_generator", "layer"]
    chosen = scores.merge(pd.read_csv(folder / "tables/chosen_layers.csv"))
    for signal, pair in SIGNALS.items():
        own = chosen.groupby(["train_role", "test_role"]).get_group(pair)
        assert value[signal] == pytest.approx(fold_weighted_auc(own), abs=1e-9)
    aucs = sweep.set_index(["train_role", "test_role", "layer"])["auc"].sort_index()
    expected = {
        "transfer_best": aucs["verifier", "generator"].max(),
        "transfer_matched": aucs["verifier", "generator", matched],
        "reverse": aucs["generator", "verifier", matched],
        "gap": value["within_generator"] - value["transfer_best"],
        "asymmetry": value["transfer_matched"] - value["reverse"],
    }
    assert value[list(expected)].to_dict() == pytest.approx(expected, abs=1e-8)


def assert_controls_follow_from_scores(folder):
    """All but those that hold confidence or subject fixed, which need the answers too."""
    files = [
        pd.read_parquet(folder / name) for name in ("scores.parquet", "controls/scores.parquet")
    ]
    series = (
        pd.concat(files).fillna({"control": ""}).groupby(["control", "train_role", "test_role"])
    )
    chosen = pd.read_csv(folder / "tables/chosen_layers.csv").groupby(["train_role", "test_role"])

    def auc(control, train, test):
        own = series.get_group((control, train, test))
        if own["layer"].notna().all():
            layers = chosen.get_group((test if train == "both" else train, test))
            own = own.merge(layers[["fold", "layer"]])
        return fold_weighted_auc(own)

    controls = pd.read_csv(folder / "tables/controls.csv").fillna({"train_role": ""})
    stored = controls[~controls["control"].str.match("(transfer|ceiling)_with")].dropna(
        subset="auc"
    )
    for row in stored.itertuples():
        expected = auc(STORED_AS.get(row.control, row.control), row.train_role, row.test_role)
        assert row.auc == pytest.approx(expected, abs=1e-9), row.control

    curves = pd.read_csv(folder / "tables/learning_curve.csv").groupby(["train_role", "test_role"])
    for pair, curve in curves:
        expected = [auc(name, *pair) for name in ("percent_12", "percent_25", "percent_50", "")]
        assert list(curve["auc"]) == pytest.approx(expected, abs=1e-9)


def assert_the_ladder_follows_from_scores(folder):
    """The verdict's share too, which is the last rung's."""
    series = pd.read_parquet(folder / "scores.parquet").groupby(["train_role", "test_role"])
    chosen = pd.read_csv(folder / "tables/chosen_layers.csv").query("train_role == test_role")

    @cache
    def margin(train, test, layer=None):
        own, layers = series.get_group((train, test)), chosen[chosen["train_role"] == train]
        own = own[own["layer"] == layer] if layer else own.merge(layers[["fold", "layer"]])
        return fold_weighted_auc(own) - 0.5

    ladder = pd.read_csv(folder / "tables/ladder.csv")
    for (probe, is_chosen, layer), rungs in ladder.groupby(["train_role", "chosen", "layer"]):
        margins = np.array(
            [margin(probe, r, None if is_chosen else layer) for r in rungs["test_role"]]
        )
        ceilings = np.array([margin(role, role) for role in rungs["test_role"]])
        shares = np.maximum(margins, 0) / np.where(ceilings > 0, ceilings, np.nan)
        np.testing.assert_allclose(
            rungs[["auc", "ceiling"]].T - 0.5, [margins, ceilings], atol=1e-8
        )
        np.testing.assert_allclose(rungs["share"], shares, rtol=1e-6, atol=1e-8)
        counted, usable = rungs[rungs["has_signal"]], shares[rungs["has_signal"]]
        kept = [min(1, max(usable[index:])) for index in range(len(usable))]
        np.testing.assert_allclose(counted["kept"], kept, atol=1e-6)
        np.testing.assert_allclose(counted["loss"][1:], -np.diff(kept), atol=1e-6)
    last = ladder.query("chosen and train_role == 'verifier'").iloc[-1]
    verdict = pd.read_csv(folder / "tables/verdict.csv").iloc[0]
    assert (verdict["layer"], verdict["transfer"]) == (last["layer"], last["auc"])
    assert verdict["share"] == pytest.approx(last["share"], nan_ok=True)


def assert_the_plain_table_follows_from_scores(folder):
    """It uses the first draw of the folds."""
    scores = pd.read_parquet(folder / "scores.parquet")
    scores = scores[scores["fold"] <= scores.groupby("question_id")["fold"].min().max()]
    main = scores[scores[["train_role", "test_role"]].isin(["generator", "verifier"]).all(axis=1)]
    pooled = main.groupby(["train_role", "test_role", "layer"]).apply(pooled_auc)
    ceiling, transfer = pooled["generator", "generator"], pooled["verifier", "generator"]
    forward, reverse = transfer[ceiling.idxmax()], pooled["generator", "verifier", ceiling.idxmax()]
    expected = {
        "within_verifier": pooled["verifier", "verifier"].max(),
        "within_generator": ceiling.max(),
        "transfer_best": transfer.max(),
        "transfer_matched": forward,
        "reverse": reverse,
        "gap": ceiling.max() - transfer.max(),
        "asymmetry": forward - reverse,
    }
    found = pd.read_csv(folder / "tables/paper.csv", index_col="signal")["value"]
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=1e-8)


def assert_the_causal_effects_follow_from_outcomes(folder):
    outcomes = pd.read_parquet(folder / "causal/outcomes.parquet")
    keys = ["layer", "test_role", "direction", "intervention", "dose"]
    doubt = outcomes.pivot_table("doubt", keys, "label")
    for row in pd.read_csv(folder / "tables/causal.csv").itertuples():
        own = doubt.loc[row.layer, row.test_role]
        steered = own.loc[row.direction, row.intervention]
        if row.intervention == "add":
            expected = (steered.loc[1.0] - steered.loc[-1.0]).mean() / 2
        else:
            fall = own.loc["", "none", 0.0] - steered.loc[1.0]
            expected = fall[1] - fall[0]
        assert row.effect == pytest.approx(expected, abs=1e-6)
