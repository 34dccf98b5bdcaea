"""A study's AUCs from `scores.parquet`, by scikit-learn and SciPy alone."""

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
    stored = controls[~controls["control"].str.match("ceiling_within")].dropna(subset="auc")
    for row in stored.itertuples():
        expected = auc(STORED_AS.get(row.control, row.control), row.train_role, row.test_role)
        assert row.auc == pytest.approx(expected, abs=1e-9), row.control

    curves = pd.read_csv(folder / "tables/learning_curve.csv").groupby(["train_role", "test_role"])
    for pair, curve in curves:
        expected = [auc(name, *pair) for name in ("percent_12", "percent_25", "percent_50", "")]
        assert list(curve["auc"]) == pytest.approx(expected, abs=1e-9)


def assert_the_ladder_follows_from_scores(folder):
    """The verdict's transfer and share too."""
    scores = pd.read_parquet(folder / "scores.parquet")
    aucs = scores.groupby(["train_role", "test_role", "layer"]).apply(fold_weighted_auc)
    chosen = scores.merge(pd.read_csv(folder / "tables/chosen_layers.csv"))
    ceilings = chosen.query("train_role == test_role").groupby("test_role").apply(fold_weighted_auc)

    def mean(train, test, layers):
        return aucs[train, test][[int(layer) for layer in str(layers).split()]].mean()

    for row in pd.read_csv(folder / "tables/ladder.csv").itertuples():
        before, after = (
            mean(row.train_role, r, row.layers) for r in (row.from_role, row.test_role)
        )
        loss = before - after if row.from_auc_low > 0.5 else np.nan
        expected = pytest.approx((before, after, ceilings[row.test_role], loss), 0, 1e-8, True)
        assert (row.from_auc, row.auc, row.ceiling, row.loss) == expected
    verdict = pd.read_csv(folder / "tables/verdict.csv").iloc[0]
    transfer, margin = mean("verifier", "generator", verdict["layers"]), ceilings["generator"] - 0.5
    share = max(transfer - 0.5, 0) / margin if margin > 0 else np.nan
    assert (verdict["transfer"], verdict["share"]) == pytest.approx((transfer, share), nan_ok=True)


def assert_the_sides_follow_from_scores(folder):
    scores = pd.read_parquet(folder / "scores.parquet")
    series = scores.groupby(["train_role", "test_role", "layer"])
    answers = scores.query("train_role == 'generator' and test_role == 'generator'")
    doubt = pd.read_parquet(folder / "controls/scores.parquet").query(
        "control == 'top_probability'"
    )
    # A repeated question counts as often as it is asked, in one draw of the folds.
    first_fold = doubt.groupby("question_id")["fold"].transform("min")
    errors = doubt[doubt["fold"] == first_fold].query("label == 1")
    confidence = -errors.set_index("question_id")["score"]
    thirds = ((confidence.rank(method="min") - 1) * 3 // len(confidence)).groupby(level=0).first()

    def counted(row, layer):
        planted = series.get_group((row.train_role, row.test_role, layer))
        if row.measure.startswith("auc"):
            asked = answers.loc[answers["label"] == (row.measure == "auc_missed"), "question_id"]
            return fold_weighted_auc(planted[planted["question_id"].isin(asked)])
        own_role = {"verifier": "self_verifier", "forced_answer": "own_answer"}[row.test_role]
        errors = series.get_group((row.train_role, own_role, layer)).query("label == 1")
        for third, name in enumerate(("unsure", "middle", "sure")):
            if row.measure == f"sides_with_model_{name}":
                errors = errors[errors["question_id"].map(thirds) == third]
        golds = planted.query("label == 0").drop_duplicates(["question_id", "fold"])
        both = errors.merge(golds, on=["question_id", "fold"])
        own, gold = both["score_x"], both["score_y"]
        return (own < gold).mean() + (own == gold).mean() / 2

    sides = pd.read_csv(folder / "tables/sides.csv", dtype={"layers": str})
    assert len(sides)
    for row in sides.itertuples():
        expected = np.mean([counted(row, int(layer)) for layer in row.layers.split()])
        assert row.value == pytest.approx(expected, abs=1e-9), row.measure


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
        assert row.plain_effect == pytest.approx(expected, abs=1e-6)
