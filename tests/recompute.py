"""A study's AUCs from `scores.parquet`, by scikit-learn alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

SIGNALS = {
    "within_verifier": ("verifier", "verifier"),
    "within_generator": ("generator", "generator"),
    "transfer_selected": ("verifier", "generator"),
}
STORED_AS = {
    name: stored
    for stored, names in {
        "": ("within_self_verifier", "verifier_to_self_verifier", "self_verifier_to_generator"),
        "with_outputs": ("outputs_and_generator_probe", "outputs_and_verifier_probe"),
        "equal_rows": ("ceiling_equal_rows", "transfer_equal_rows"),
        "joint": ("joint_on_generator", "joint_on_verifier"),
        "erased": ("generator_after_erasure", "verifier_after_erasure"),
    }.items()
    for name in names
}


def fold_weighted_auc(scores):
    folds = [fold for _, fold in scores.groupby("fold") if fold["label"].nunique() == 2]
    aucs = [roc_auc_score(fold["label"], fold["score"]) for fold in folds]
    return np.average(aucs, weights=[fold["label"].value_counts().prod() for fold in folds])


def assert_tables_follow_from_scores(folder):
    scores = pd.read_parquet(folder / "scores.parquet")
    assert (scores.groupby("question_id")["fold"].nunique() == 1).all()
    series = scores.groupby(["train_role", "test_role", "layer"])
    sweep = pd.read_csv(folder / "tables/layer_sweep.csv")
    assert len(sweep) == series.ngroups
    for row in pd.concat([sweep, pd.read_csv(folder / "tables/transfer_matrix.csv")]).itertuples():
        own = series.get_group((row.train_role, row.test_role, row.layer))
        assert row.auc == pytest.approx(fold_weighted_auc(own), abs=1e-9)
        assert row.auc_pooled == pytest.approx(roc_auc_score(own["label"], own["score"]), abs=1e-9)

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

    ceiling, transfer = (auc("", role, "generator") - 0.5 for role in ("generator", "verifier"))
    share = pd.read_csv(folder / "tables/verdict.csv")["share"].item()
    assert share == pytest.approx(
        max(transfer, 0) / ceiling if ceiling > 0 else np.nan, nan_ok=True
    )
