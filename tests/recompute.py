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
