"""A model's own states against a peer's states and outputs."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import logit
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import roleprobe
from benchmarks.peers import run_study, sample
from roleprobe import Activations, UserError
from roleprobe.files.csv_files import read_table
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.peers import Peer
from roleprobe.probes.rows import Rows

ROOT = Path(__file__).parents[2]
EARLIER = ROOT / "tests/second_release/study/results/sums/tiny"
QUICK = {"probe": {"C": 0.01}, "bootstrap": {"resamples": 200}, "cores": 1}


def compared(own, peer, **settings):
    table = roleprobe.compare_models({"own": own, "peer": peer}, **QUICK | settings).tables["peers"]
    return table[table["model"] == "own"].set_index(["rival", "subset"]).sort_index()


def altered(model, change=lambda rows: rows, layers=None):
    """`change` takes the rows as a DataFrame, and may drop, repeat, reorder and edit them."""
    rows = change(model.rows("generator").to_pandas())
    vectors = {k: model.layer("generator", k)[1][rows.index] for k in layers or model.layers}
    roles = ("generator", "verifier")
    table = pa.Table.from_pandas(rows, preserve_index=False)
    return Activations(dict.fromkeys(roles, table), dict.fromkeys(roles, vectors))


@pytest.fixture(scope="module")
def pair():
    return sample("private signal", 0, 500)


def test_the_aucs_are_scikit_learns_on_the_questions_that_both_have(pair):
    own, peer = (altered(model, layers=model.layers[:1]) for model in pair)
    table = compared(own, peer)
    drawn = assign_folds({role: own.rows(role) for role in own.roles}, 5, 42)["generator"]
    rows = pd.merge(
        drawn.table.to_pandas().reset_index(),
        peer.rows("generator").to_pandas().reset_index(),
        on="question_id",
        suffixes=("", "_peer"),
    )
    assert len(rows) < min(len(model.rows("generator")) for model in pair)
    subsets = {"all": rows["label"] >= 0, "disagreeing": rows["label"] != rows["label_peer"]}
    for column, model, places in (("own_auc", own, "index"), ("rival_auc", peer, "index_peer")):
        states = model.layer("generator", model.layers[0])[1][rows[places]]
        features = make_pipeline(StandardScaler(), PCA()).fit_transform(states)
        for fold in range(5):
            held_out = rows["fold"] == fold
            fitted = LogisticRegression(C=0.01).fit(features[~held_out], rows["label"][~held_out])
            rows.loc[held_out, "score"] = fitted.decision_function(features[held_out])
        for subset, kept in subsets.items():
            folds = [part for _, part in rows[kept].groupby("fold")]
            aucs = [roc_auc_score(part["label"], part["score"]) for part in folds]
            pairs = [part["label"].sum() * (1 - part["label"]).sum() for part in folds]
            found = table.loc["states", subset]
            assert found[column] == pytest.approx(np.average(aucs, weights=pairs), abs=2e-3)
            assert found["questions"] == kept.sum()
            assert found["gain"] == pytest.approx(found["own_auc"] - found["rival_auc"])


def test_the_outputs_rival_is_scikit_learns_fit_with_the_peers_probability(pair):
    own, peer = pair
    drawn = assign_folds({role: own.rows(role) for role in own.roles}, 5, 42)["generator"]
    theirs = peer.answers("generator").select(["question_id", "probabilities"]).to_pandas()
    rows = drawn.table.to_pandas().merge(theirs, on="question_id")
    support = [row.probabilities["ABCD".index(row.answer)] for row in rows.itertuples()]
    features = np.column_stack(
        [logit(rows["top_probability"]), rows["margin"], rows["entropy"], logit(support)]
    )
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    folds = PredefinedSplit(rows["fold"])
    aucs = cross_val_score(model, features, rows["label"], cv=folds, scoring="roc_auc")
    found = compared(own, peer).loc["outputs", "all"]
    assert found["rival_auc"] == pytest.approx(aucs.mean(), abs=0.01)


@pytest.mark.parametrize("repeats", [1, 2])
def test_against_itself_a_model_gains_nothing_and_has_its_studys_ceiling(repeats):
    [model, _] = sample("private signal", 1, 120)
    probe = {"C": 0.01, "folds": 3, "repeats": repeats}
    table = compared(model, model, probe=probe)
    study = roleprobe.compare_roles(model, **QUICK | {"probe": probe}).verdict.evidence
    found = table.loc["states", "all"]
    assert list(found[["own_auc", "own_auc_low", "own_auc_high"]]) == pytest.approx(
        [study["ceiling"], study["ceiling_low"], study["ceiling_high"]]
    )
    assert list(found[["gain", "low", "high"]]) == pytest.approx([0, 0, 0], abs=1e-3)
    assert "wrong on 0 and right on 0" in table.loc["states", "disagreeing"]["left_out"]
    assert set(table["access"]) == {"not_shown"}


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_peers_rows_its_repeats_and_its_other_questions_change_nothing(pair, seed):
    own, peer = pair
    answered = own.rows("generator")["question_id"].to_pylist()

    def scrambled(rows):
        rows = rows[rows["question_id"].isin(answered)]
        return pd.concat([rows, rows.sample(50, random_state=seed)]).sample(
            frac=1, random_state=seed
        )

    plain, other = compared(own, altered(peer)), compared(own, altered(peer, scrambled))
    pd.testing.assert_frame_equal(plain, other, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "fooled", "access"),
    [
        ("all but its luck", None, "beats_both"),
        ("only difficulty", None, "not_shown"),
        ("a clearer view of difficulty", "states, all", "not_shown"),
        ("private signal in the peer", "states, disagreeing", "not_shown"),
        ("private signal that the outputs show", None, "beats_states"),
    ],
)
def test_access_is_shown_where_it_is_planted(world, fooled, access):
    shown = pd.DataFrame(run_study(world, seed) for seed in range(3))
    assert list(shown["beats states"]) == [access != "not_shown"] * 3
    assert list(shown["beats both"]) == [access == "beats_both"] * 3
    assert fooled is None or shown[fooled].mean() > 0.5


def peer_of(own_answers, peer_rows):
    rows = {
        "question_id": [f"q{n}" for n in range(len(own_answers))],
        "label": [1] * len(own_answers),
    }
    theirs = rows | peer_rows
    vectors = {role: {1: np.zeros((len(theirs["label"]), 2))} for role in ("generator", "verifier")}
    peer = Activations(dict.fromkeys(vectors, theirs), vectors, {"generator": pa.table(theirs)})
    ours = {"question_id": rows["question_id"], "answer": own_answers}
    ours |= {"label": [1] * len(own_answers), "options": [theirs["options"][0]] * len(own_answers)}
    return Peer(peer, Rows(pa.table(ours)))


def test_the_peers_probability_is_of_this_models_letter_among_the_valid_ones():
    chances = [[0.3, 0.1, 0.1], [0.02, 0.06, 0.12]]
    peer = peer_of(["C", "B"], {"answer": ["A", "C"], "options": [3, 3], "probabilities": chances})
    np.testing.assert_allclose(peer.support(), [[logit(0.2), 0, 0], [logit(0.3), 0, 0]])


def test_of_an_open_answer_it_is_known_only_where_the_peer_gave_it_too():
    theirs = {"answer": ["the Nile.", "Oslo", "12"], "top_probability": [0.9, 0.8, 0.7]}
    peer = peer_of(["Nile", "Bergen", "120"], theirs | {"options": [0] * 3})
    expected = [[logit(0.9), 0, 0], [0, 1, logit(0.8)], [0, 1, logit(0.7)]]
    np.testing.assert_allclose(peer.support(), expected)


def test_a_peer_with_several_answers_is_wrong_where_most_of_them_are():
    ids, labels = ["q0"] * 3 + ["q1"] * 2 + ["q2"] * 3, [0, 0, 1, 0, 1, 0, 1, 1]
    peer = peer_of(["x"] * 3, {"question_id": ids, "label": labels, "options": [0] * 8})
    assert list(peer.disagrees()) == [True, False, False]


def test_the_sentences_say_what_the_peers_outputs_were(pair):
    own, peer = pair
    said = repr(roleprobe.compare_models({"own": own, "peer": altered(peer)}, **QUICK))
    first, second = said.split("peer, with own as its peer")
    assert "is not stored" in first and "is not stored" not in second
    assert "No privileged access is shown" in second and "Yes" not in second

    bare = altered(own, lambda rows: rows[["question_id", "label"]])
    table = compared(bare, peer)
    assert table.loc["outputs", "gain"].isna().all() and table.loc["states", "gain"].notna().all()
    assert set(table["access"]) == {"beats_states"}


def test_a_few_common_questions_may_leave_a_fold_empty(pair):
    own, peer = pair
    drawn = assign_folds({role: own.rows(role) for role in own.roles}, 5, 42)["generator"]
    few = drawn.column("question_id")[drawn.folds > 0][:40]
    table = compared(own, altered(peer, lambda rows: rows[rows["question_id"].isin(few)]))
    found = table.loc["states", "all"]
    assert 20 < found["questions"] <= 40 and found["low"] < found["gain"] < found["high"]


def test_a_model_without_errors_is_not_measured_and_still_serves_as_a_peer(pair):
    own, peer = pair
    flawless = altered(peer, lambda rows: rows.assign(label=0, answer="A"))
    comparison = roleprobe.compare_models({"own": own, "flawless": flawless}, **QUICK)
    gains = comparison.tables["peers"].groupby(["model", "subset"])["gain"].count()
    assert dict(gains[gains > 0]) == {("own", "all"): 2}
    assert "Not measured: the model is wrong on 0" in repr(comparison)
    assert set(comparison.tables["peers"]["access"]) == {"not_shown"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(question_id="x" + rows["question_id"]), "no question_id in"),
        (lambda rows: rows.assign(group="another text"), "'q.*own and peer: its group differs"),
        (lambda rows: rows.assign(options=5), "its number of options differs"),
        (
            lambda rows: rows.assign(answer=rows["answer"].replace({"A": "B", "B": "A"})),
            "the label of the answer [AB] differs",
        ),
    ],
)
def test_other_questions_under_the_same_ids_are_refused(pair, change, message):
    own, peer = (altered(m, lambda rows: rows.assign(group=rows["question_id"])) for m in pair)
    with pytest.raises(UserError, match=message):
        compared(own, altered(peer, change))


def test_states_of_different_readouts_and_other_arguments_are_refused(pair):
    own, peer = map(altered, pair)
    for given in ({"own": own}, [own, peer], {"own": own, "peer": "results/sums/tiny"}):
        with pytest.raises(UserError, match="two models or more, by name"):
            roleprobe.compare_models(given)
    own.record, peer.record = {"readout": "answer_token"}, {"readout": "before_answer"}
    with pytest.raises(UserError, match="different tokens, answer_token and before_answer"):
        compared(own, peer)


def test_a_saved_comparison_keeps_its_names_and_outlives_the_study_beside_it(tmp_path):
    own, peer = sample("private signal", 2, 120)
    comparison = roleprobe.compare_models({"007": own, "=1": peer}, **QUICK)
    comparison.save(tmp_path)
    roleprobe.Results.open(EARLIER).save(tmp_path, activations=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "peers.csv"), comparison.tables["peers"])
    assert list(comparison.tables["peers"]["peer"].unique()) == ["=1", "007"]


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/probes.md").read_text(), re.S)[-1]
    folders = re.findall(r'open\("(.*?)"', code)
    for folder, model in zip(folders, sample("private signal", 3, 60), strict=True):
        altered(model, layers=model.layers[:1]).save(folder)
    exec(f"import roleprobe\n{code}")
    assert read_table(tmp_path / "comparison/peers.csv")["gain"].notna().any()
