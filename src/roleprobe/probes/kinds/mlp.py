"""A perceptron with one small hidden layer."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from roleprobe.probes.probe import Probe

LINEAR = False
STRENGTHS = (0.03, 0.3, 3.0)
HIDDEN_UNITS = 32
ITERATIONS = 150


def fit(features: np.ndarray, labels: np.ndarray, used: np.ndarray, C: float) -> list[Probe]:
    # One scale for all features keeps the PCA's ranking, as the linear kinds do.
    scale = float(features.std()) or 1.0
    return [
        _fit_one(features[rows] / scale, column[rows], C, scale)
        for column, rows in zip(labels.T, used.T, strict=True)
    ]


def _fit_one(features: np.ndarray, labels: np.ndarray, C: float, scale: float) -> Probe:
    if len(set(labels)) < 2:
        silent = np.zeros((features.shape[1], 1)), np.zeros(1)
        return Probe(np.zeros(1), hidden=silent)
    network = MLPClassifier(
        (HIDDEN_UNITS,), solver="lbfgs", alpha=1 / C, max_iter=ITERATIONS, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(features, labels)
    (first, weights), (offsets, bias) = network.coefs_, network.intercepts_
    return Probe(weights, bias=bias, hidden=(first / scale, offsets))
