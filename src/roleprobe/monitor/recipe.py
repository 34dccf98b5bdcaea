"""From a role's training rows to a probe and its calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roleprobe.monitor.format import Calibration
from roleprobe.probes.auc import auc
from roleprobe.probes.basis import fit_basis, standardise
from roleprobe.probes.outputs import FEW_FEATURES
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner

# Nearly unregularised: shrinking would make the probabilities too timid.
CALIBRATOR = Learner(FEW_FEATURES.kind, (1.0,))


class Trained(NamedTuple):
    probe: Probe
    """In raw residual coordinates."""
    inner: np.ndarray
    """The monitored role's training rows, each scored by a probe that never saw its question."""
    inner_auc: float
    noise: float


def train(
    roles: Roles,
    vectors: Mapping[str, np.ndarray],
    names: Sequence[str],
    fold: int,
    probing: Probing,
) -> Trained:
    """On the named roles, without `fold`. The first is monitored, and alone chooses the C."""
    kept = {name: roles[name].folds != fold for name in names}
    states = np.concatenate([vectors[name][kept[name]] for name in names])
    labels = np.concatenate([roles[name].labels[kept[name]] for name in names])
    folds = np.concatenate([roles[name].folds[kept[name]] for name in names])
    own, basis = slice(kept[names[0]].sum()), fit_basis(states, probing.pca)
    features, learner = basis.features(states), Learner.of(probing)
    tuned = max(
        (Learner(learner.kind, (C,)).tune(features, labels, folds) for C in learner.strengths),
        key=lambda tuned: tuned.inner_auc(features[own], labels[own], folds[own]),
    )
    inner = tuned.inner_scores(features[own], folds[own])
    # The inner probes, averaged, score on the scale that is calibrated. The whole fit would not.
    probe = Probe.average(list(tuned.inner.values())).after(basis.mean, basis.projection)
    noise = tuned.noise_share(basis.features(vectors[names[0]][~kept[names[0]]]))
    return Trained(probe, inner, float(np.nan_to_num(auc(inner, labels[own], folds[own]))), noise)


def calibrate(
    scores: np.ndarray, confidence: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> Calibration:
    """From out-of-fold scores. The confidence is used only where it raises the inner AUC."""
    choices = (scores[:, None], np.column_stack([scores, confidence]))
    return max((logistic(features, labels, folds) for features in choices), key=lambda c: c[1])[0]


def logistic(
    features: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> tuple[Calibration, float]:
    """With its inner AUC."""
    scaled, mean, scale = standardise(features)
    tuned = CALIBRATOR.tune(scaled, labels, folds)
    raw = tuned.probe.after(mean, np.diag(1 / scale))
    calibration = Calibration(weights=tuple(raw.weights), bias=raw.bias)
    return calibration, tuned.inner_auc(scaled, labels, folds)
