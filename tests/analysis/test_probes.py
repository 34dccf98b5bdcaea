import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.calibration import fit_layer, fit_study
from benchmarks.ladder_worlds import WORLDS
from benchmarks.worlds import Sample, World
from roleprobe.errors import UserError
from roleprobe.probes.auc import auc, count_pairs, ratio
from roleprobe.probes.basis import Reduced, iterated_axes
from roleprobe.probes.controls import CONTROL_FITS, ControlFold, Layer
from roleprobe.probes.cosine import compare_directions
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.fold_probes import fit_probes
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.kinds import kind_named, kind_names, logistic
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Rows
from roleprobe.probes.settings import Probing
from roleprobe.statistics.series import out_of_fold

WORLD = World("shared", width=48)


def study_auc(sample, key, **keys):
    roles, fits = fit_study(sample, Probing(**keys))
    return auc(out_of_fold(roles, fits, key), roles[key.test].labels, roles[key.test].folds)


@pytest.mark.parametrize(
    ("questions", "pca", "C"), [(200, 8, 0.01), (40, 16, 1.0), (200, None, 0.1), (200, 8, 1e-5)]
)
def test_scores_equal_a_scikit_learn_pipeline(questions, pca, C):
    sample = WORLD.sample(questions, 0)
    roles, fits = fit_study(sample, Probing(pca=pca, C=C))
    for train, test in (CEILING[:2], TRANSFER[:2]):
        used, held_out = roles[train].folds != 0, roles[test].folds == 0
        blind = make_pipeline(StandardScaler(), PCA(pca, svd_solver="full"))
        features = blind.fit_transform(sample.vectors[train].astype(float))
        probe = LogisticRegression(C=C, tol=1e-12, max_iter=9999, solver="newton-cholesky")
        pipeline = make_pipeline(blind, probe.fit(features[used], roles[train].labels[used]))
        vectors = sample.vectors[test][held_out]
        expected = pipeline.decision_function(vectors)
        for found in (fits[0].scores[Key(train, test)], fits[0].probes[train].score(vectors)):
            # Another role's rows lie far away, which turns a small error into an offset.
            offset = 0 if train == test else (found - expected).mean()
            np.testing.assert_allclose(found - offset, expected, atol=0.01 * expected.std())


@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=[pytest.mark.slow] * (k == "mlp")) for k in kind_names()]
)
def test_no_fit_sees_a_held_out_label(kind):
    sample, probing = WORLD.sample(45, 0, own_answers=True), Probing(folds=3, pca=6, kind=kind)
    roles = assign_folds(sample.tables, 3, 0)
    bases = {role: Reduced.of(vectors, 6) for role, vectors in sample.vectors.items()}

    def scores(spoiled):
        """The scores of the first fold, after some labels were flipped."""
        changed = {}
        for role, rows in roles.items():
            labels = pa.array(np.where(spoiled(rows), 1 - rows.labels, rows.labels), pa.int8())
            changed[role] = Rows(rows.table.set_column(2, "label", labels))
        fit = fit_probes(changed, sample.vectors, bases, 0, probing)
        fold = ControlFold(changed, Layer(sample.vectors, bases, probing), fit, FoldFits(0))
        # The controls are the same code for every kind.
        for key, control in CONTROL_FITS if kind == "logistic" else ():
            control(fold, key)
        return fit.scores | fold.results.scores

    before = scores(lambda rows: np.zeros(len(rows), bool))
    after = scores(lambda rows: rows.folds == 0)
    trained_on = scores(lambda rows: rows.folds == 1)
    for key, values in before.items():
        np.testing.assert_allclose(after[key], values, rtol=1e-6, err_msg=str(key))
        assert not np.allclose(trained_on[key], values, rtol=1e-6), key


def widened(name, seed):
    """More dimensions than rows, where a basis follows the rows that it has seen most closely.

    A state that two roles share stays one state.
    """
    sample, random = WORLDS[name].sample(90, seed, [5]), np.random.default_rng(seed)
    noise, tables, vectors = random.standard_normal((2, 90, 4, 240), np.float32), {}, {}
    for role in ("generator", "verifier", "self_verifier"):
        tables[role], states = sample.layer(role, 5)
        question = [int(name[1:]) for name in tables[role]["question_id"].to_pylist()]
        letter = ["ABCD".index(letter) for letter in tables[role]["candidate"].to_pylist()]
        vectors[role] = np.hstack([states, noise[int(role == "generator"), question, letter]])
    return assign_folds(tables, 3, 0), vectors


def aucs_of(roles, fits):
    series = {key: (out_of_fold(roles, fits, key), roles[key.test]) for key in fits[0].scores}
    return [auc(scores, rows.labels, rows.folds) for scores, rows in series.values()]


@pytest.mark.slow
def test_a_basis_that_saw_the_test_rows_makes_no_signal_within_or_between_roles():
    """The verifier's basis has seen all of the self-verifier's right rows, and few wrong ones."""
    probing, found = Probing(folds=3, pca=12, C=1e-2), []
    for seed in range(25):
        roles, vectors = widened("no_signal", seed)
        found.append(aucs_of(roles, fit_layer(roles, vectors, probing)))
    np.testing.assert_allclose(np.mean(found, 0), 0.5, atol=0.04)
    assert np.mean(found) == pytest.approx(0.5, abs=0.015)


@pytest.mark.slow
def test_shuffled_labels_give_chance_under_the_shared_basis():
    sample, probing, found = WORLD.sample(150, 0), Probing(folds=3, pca=12, C=1e-2), []
    bases = {role: Reduced.of(vectors, 12) for role, vectors in sample.vectors.items()}
    for seed in range(40):
        random = np.random.default_rng(seed)
        tables = {
            role: table.set_column(2, "label", table["label"].take(random.permutation(len(table))))
            for role, table in sample.tables.items()
        }
        roles = assign_folds(tables, 3, 0)
        fits = [fit_probes(roles, sample.vectors, bases, fold, probing) for fold in range(3)]
        found.append(aucs_of(roles, fits))
    np.testing.assert_allclose(np.mean(found, 0), 0.5, atol=0.025)


@given(st.integers(0, 99), st.integers(3, 6))
def test_repeats_and_roles_share_a_fold(seed, folds):
    tables = {}
    for role, table in WORLD.sample(60, seed).tables.items():
        # Questions 2n and 2n + 1 are one question with its options in another order.
        groups = [str(int(name[1:]) // 2) for name in table["question_id"].to_pylist()]
        tables[role] = pa.concat_tables([table.set_column(3, "group", [groups]), table.slice(0, 9)])
    seen = {}
    for rows in assign_folds(tables, folds, seed).values():
        assert set(rows.folds) == set(range(folds))
        for name, fold in zip(rows.column("question_id"), rows.folds, strict=True):
            assert seen.setdefault(int(name[1:]) // 2, fold) == fold


def test_too_few_errors_stop_the_run_with_the_counts():
    tables = WORLD.sample(30, 0).tables
    labels = pa.array([1] * 4 + [0] * 26, pa.int8())
    tables["generator"] = tables["generator"].set_column(2, "label", labels)
    with pytest.raises(
        UserError, match=r"generator has 4 questions with a wrong answer and 26 with"
    ):
        assign_folds(tables, 5, 0)


@pytest.mark.slow
def test_features_that_only_identify_the_question_score_at_chance():
    sample = WORLD.sample(400, 0)
    identity = np.random.default_rng(0).standard_normal((400, 300), np.float32)
    # Each question stands twice, so a split by rows would let a probe remember its label.
    tables = {"generator": pa.concat_tables([sample.tables["generator"]] * 2)}
    vectors = {"generator": np.tile(identity, (2, 1)), "verifier": identity.repeat(2, 0)}
    repeated = Sample(sample.tables | tables, vectors)
    assert study_auc(repeated, CEILING, C=1.0) == pytest.approx(0.5, abs=0.09)
    assert study_auc(repeated, WITHIN_VERIFIER, C=1.0) == pytest.approx(0.5, abs=0.01)


@pytest.mark.slow
def test_a_non_linear_signal_is_found_by_the_mlp_alone():
    sample = World("no_signal", width=6).sample(500, 0)
    for role, vectors in sample.vectors.items():
        random, labels = np.random.default_rng(1), sample.tables[role]["label"].to_numpy()
        signs = random.choice([-1, 1], len(labels))
        vectors[:, 0] = signs + 0.3 * random.normal(size=len(labels))
        vectors[:, 1] = signs * (2 * labels - 1) + 0.3 * random.normal(size=len(labels))
    assert study_auc(sample, CEILING, kind="mlp", folds=3) > 0.95
    assert study_auc(sample, CEILING, folds=3) < 0.6


def test_the_difference_of_means_is_just_that():
    sample = WORLD.sample(100, 0)
    roles, fits = fit_study(sample, Probing(kind="mean_difference", pca=None))
    used = roles["generator"].folds != 0
    scaler = StandardScaler()
    x, y = scaler.fit_transform(sample.vectors["generator"])[used], roles["generator"].labels[used]
    expected = (x[y == 1].mean(0) - x[y == 0].mean(0)) / scaler.scale_
    np.testing.assert_allclose(fits[0].probes["generator"].weights, expected, atol=2e-3)


@pytest.mark.parametrize("kind", kind_names())
def test_an_average_probe_gives_the_mean_score(kind):
    random = np.random.default_rng(0)
    x, labels = random.normal(size=(40, 4)), random.integers(2, size=(40, 3))
    probes = kind_named(kind).fit(x, labels, np.ones((40, 3), bool), 1.0)
    np.testing.assert_allclose(
        Probe.average(probes).score(x), np.mean([p.score(x) for p in probes], 0)
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 3)), min_size=4, max_size=30))
def test_the_weighted_auc_equals_scikit_learns_with_ties(rows):
    scores, weights = np.array(rows).T
    labels = np.arange(len(rows)) % 2
    found = ratio(count_pairs(scores, labels, np.zeros(len(rows)), weights[:, None]))[0]
    assert found == pytest.approx(roc_auc_score(labels, scores, sample_weight=weights))
    wide = ratio(count_pairs(scores, labels, np.zeros(len(rows)), weights[:, None].repeat(500, 1)))
    assert (wide == found).all()
    # The weights serve as blocks too.
    pairs = [(a, b) for a in rows[1::2] for b in rows[::2] if a[1] == b[1]]
    wins = [np.sign(a[0] - b[0]) / 2 + 0.5 for a, b in pairs]
    assert auc(scores, labels, weights) == pytest.approx(np.mean(wins or [np.nan]), nan_ok=True)


def directions(kind):
    sample = World(kind, width=64).sample(1200, 0)
    for vectors in sample.vectors.values():
        vectors *= np.linspace(0.5, 2, 64, dtype=np.float32)
    roles, strengths = assign_folds(sample.tables, 5, 0), {"generator": 1e-3, "verifier": 1e-3}
    return sample, compare_directions(roles, sample.vectors, kind_named("logistic"), strengths, 0)


def test_the_cosine_is_taken_in_raw_coordinates():
    sample, found = directions("partly_shared")
    raw = []
    for role, vectors in sample.vectors.items():
        scaler, probe = StandardScaler(), LogisticRegression(C=1e-3, tol=1e-8)
        probe.fit(scaler.fit_transform(vectors.astype(float)), sample.tables[role]["label"])
        raw.append(probe.coef_[0] / scaler.scale_)
    expected = raw[0] @ raw[1] / np.linalg.norm(raw[0]) / np.linalg.norm(raw[1])
    assert found["cosine"] == pytest.approx(expected, abs=1e-3)


def test_the_cosines_references_tell_the_worlds_apart():
    shared, orthogonal, empty = (directions(k)[1] for k in ("shared", "orthogonal", "no_signal"))
    assert shared["corrected"] == pytest.approx(1, abs=0.1)
    assert shared["cosine"] == pytest.approx(shared["ceiling"], abs=0.1)
    assert orthogonal["corrected"] == pytest.approx(0, abs=0.25)
    assert not empty["informative"] and np.isnan(empty["corrected"])


def test_a_large_fit_in_single_precision_equals_scikit_learns():
    random = np.random.default_rng(0)
    x = random.normal(size=(1400, 200)) * np.geomspace(10, 1, 200)
    labels = (x[:, :20].sum(1) + 40 * random.normal(size=1400) > 0).astype(int)
    assert x.size > logistic.DOUBLE_PRECISION_UP_TO
    [probe] = logistic.fit(x, labels[:, None], np.ones((1400, 1), bool), 0.01)
    expected = (
        LogisticRegression(C=0.01, solver="newton-cholesky").fit(x, labels).decision_function(x)
    )
    np.testing.assert_allclose(probe.score(x), expected, atol=0.02 * expected.std())


@pytest.mark.parametrize("rank", [120, 9, 0])
def test_an_iterated_pca_finds_the_leading_variance_in_any_order_of_rows(rank):
    random = np.random.default_rng(0)
    x = (random.normal(size=(300, rank)) / np.arange(1, rank + 1) ** 0.3) @ np.eye(rank, 150)
    x = (x - x.mean(0)).astype(np.float32)
    axes, reordered = iterated_axes(x, 12), iterated_axes(x[random.permutation(300)], 12)
    np.testing.assert_allclose(axes.T @ axes, np.eye(min(rank, 12)), atol=1e-4)
    np.testing.assert_allclose(axes @ axes.T, reordered @ reordered.T, atol=1e-3)
    if rank:
        expected = PCA(min(rank, 12), svd_solver="full").fit(x).explained_variance_
        np.testing.assert_allclose((x @ axes).var(0, ddof=1), expected, rtol=0.01)
