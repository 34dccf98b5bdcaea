"""`roleprobe.Probe`: what it is made from, its files, and the study's own."""

import dataclasses
import pickle

import numpy as np
import pytest
import safetensors.numpy
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

from benchmarks.worlds import World
from roleprobe import Probe, UserError
from roleprobe.probes.directions import read_directions, write_directions
from roleprobe.probes.settings import Probing
from roleprobe.study.in_memory import Analysis

RANDOM = np.random.default_rng(0)
STATES = (RANDOM.normal(size=(80, 12)) * np.geomspace(0.1, 300, 12) + 40).astype(np.float32)
WRONG = (STATES[:, 0] + RANDOM.normal(size=80) / 10 > 40).astype(int)
WEIGHTS = RANDOM.normal(size=12)


@pytest.mark.parametrize(
    "steps",
    [
        [LogisticRegression(max_iter=5000)],
        [StandardScaler(), PCA(5, whiten=True), LogisticRegression()],
        [MinMaxScaler(), LinearSVC()],
        [StandardScaler(with_mean=False), Ridge()],
    ],
)
def test_a_fitted_model_keeps_its_scores(steps):
    model = make_pipeline(*steps).fit(STATES, WRONG)
    expected = getattr(model, "decision_function", model.predict)(STATES.astype(float))
    for given in (model, steps):
        np.testing.assert_allclose(Probe(given, 3)(STATES), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (make_pipeline(StandardScaler(), SVC()), WRONG, "not linear"),
        (make_pipeline(Normalizer(), LogisticRegression()), WRONG, "not linear"),
        (RandomForestClassifier(3), WRONG, "not linear"),
        (make_pipeline(StandardScaler(), LogisticRegression()), np.arange(80) % 3, "outputs"),
    ],
)
def test_a_model_that_is_no_single_line_is_refused(model, labels, message):
    with pytest.raises(UserError, match="Fit it first"):
        Probe(model, 3)
    with pytest.raises(UserError, match=message):
        Probe(model.fit(STATES, labels), 3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((np.ones((2, 12)), 3), "wrong less right"),
        (([1, np.nan], 3), "NaN"),
        (("probe.npy", 3), r"Probe\.open"),
        ((WEIGHTS, -1), "from 1"),
        ((WEIGHTS, 0.5), "from 1"),
    ],
)
def test_bad_arguments_are_refused_with_the_cure(given, message):
    with pytest.raises(UserError, match=message):
        Probe(*given)


def test_it_is_frozen_and_scores_along_the_last_axis():
    probe = Probe(given := WEIGHTS.copy()[None], layer=3, bias=2)
    given[:] = 0
    np.testing.assert_allclose(probe(STATES.reshape(8, 10, 12)).ravel(), STATES @ WEIGHTS + 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        probe.layer = 4
    with pytest.raises(ValueError, match="read-only"):
        probe.weights[0] = 1
    with pytest.raises(UserError, match="12 numbers"):
        probe(STATES.T)


def test_files_give_the_same_probe(tmp_path):
    probe = Probe(WEIGHTS, 3, 2, model="some/model", readout="answer_token", final_norm=True)
    probe.save(ours := tmp_path / "ours.safetensors")
    assert repr(Probe.open(ours)) == repr(probe)
    np.save(tmp_path / "plain.npy", WEIGHTS)
    linear = {"weight": WEIGHTS[None], "bias": np.array([2.0])}
    safetensors.numpy.save_file(linear, tmp_path / "linear.safetensors")
    for name, bias in {ours.name: 2, "plain.npy": 0, "linear.safetensors": 2}.items():
        opened = Probe.open(tmp_path / name, layer=3)
        assert (opened.weights == WEIGHTS).all() and (opened.layer, opened.bias) == (3, bias)
    with pytest.raises(UserError, match="of layer 3, not 4"):
        Probe.open(ours, layer=4)


def test_no_pickle_or_damaged_file_is_read(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "layers.npy", np.ones((4, 12)))
    for name in ("probe.pt", "pickle.npy", "pickle.safetensors"):
        (tmp_path / name).write_bytes(pickle.dumps(WEIGHTS))
    safetensors.numpy.save_file({"a": WEIGHTS, "b": WEIGHTS}, tmp_path / "two.safetensors")
    for path in [*tmp_path.iterdir(), tmp_path / "missing.npy"]:
        with pytest.raises(UserError, match=path.name):
            Probe.open(path, 3)


def test_the_studys_probe_gives_the_mean_of_its_folds_scores(tmp_path):
    sample = World("shared", 32).sample(150, 0)
    analysis = Analysis(sample.activations(7), Probing(folds=3, C=0.01))
    write_directions(analysis.directions, tmp_path / "directions.safetensors")
    directions, states = read_directions(tmp_path / "directions.safetensors"), sample.vectors
    probe, folds = directions.probe("verifier"), analysis.fits[7]
    expected = np.mean([fit.probes["verifier"](states["generator"]) for fit in folds], 0)
    np.testing.assert_allclose(probe(states["generator"]), expected, atol=1e-4)
    assert probe.layer == 7
    with pytest.raises(UserError, match="no role 'judge'"):
        directions.probe("judge")
