"""Fits the monitor on all questions, and repeats its recipe fold by fold to measure it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roleprobe.monitor.format import Calibration
from roleprobe.probes.basis import fit_basis, standardise
from roleprobe.probes.fits import CEILING, FoldFits
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, FEW_FEATURES, confidence_features
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Splits
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States
from roleprobe.probes.tuning import Learner
from roleprobe.statistics.resampled_aucs import choose_layers
from roleprobe.statistics.series import inner_aucs
from roleprobe.tensors import read_tensors, write_tensors

# Nearly unregularised: shrinking would make the probabilities too timid.
CALIBRATOR = Learner(FEW_FEATURES.kind, (1.0,))
PER_ROW = ("held_out", "confidence_alone", "calibrated")


class FittedMonitor(NamedTuple):
    probe: Probe
    calibration: Calibration
    layer: int
    kind: str
    noise: float
    held_out: np.ndarray
    """Each row's probability of being wrong, from the whole recipe without its fold."""
    confidence_alone: np.ndarray
    calibrated: np.ndarray


def fit_monitor(
    splits: Splits, states: States, fits: Mapping[int, Sequence[FoldFits]], probing: Probing
) -> FittedMonitor | None:
    """On the first draw of the folds. None where the rows lack the answer's probabilities."""
    generator = splits[0]["generator"]
    if not generator.has(*CONFIDENCE_COLUMNS):
        return None
    labels, folds = generator.labels, generator.folds
    confidence = confidence_features(*map(generator.column, CONFIDENCE_COLUMNS))
    by_layer = {layer: found[: probing.folds] for layer, found in fits.items()}
    inner_auc = [inner_aucs(generator, found, CEILING) for found in by_layer.values()]
    choice = choose_layers(list(fits), np.array(inner_auc))

    held_out, confidence_alone = np.empty(len(labels)), np.empty(len(labels))
    for fold, layer in enumerate(choice.by_fold):
        fit, train = by_layer[layer][fold], folds != fold
        calibration = calibrate(fit.inner[CEILING], confidence[train], labels[train], folds[train])
        held_out[~train] = calibration.p_wrong(fit.scores[CEILING], confidence[~train])
        alone, _ = _logistic(confidence[train], labels[train], folds[train])
        confidence_alone[~train] = alone.p_wrong(confidence[~train, 0], confidence[~train, 1:])

    vectors = states.at(choice.layer, {"generator": generator})["generator"]
    basis = fit_basis(vectors, probing.pca)
    features = basis.features(vectors)
    tuned = Learner.of(probing).tune(features, labels, folds)
    scores = tuned.inner_scores(features, folds)
    calibration = calibrate(scores, confidence, labels, folds)
    # The folds' own probes, averaged, score on the scale that was calibrated. A refit would not.
    probe = Probe.average(list(tuned.inner.values())).after(basis.mean, basis.projection)
    noise = np.mean([by_layer[k][fold].noise[CEILING] for fold, k in enumerate(choice.by_fold)])
    per_row = (held_out, confidence_alone, calibration.p_wrong(scores, confidence))
    return FittedMonitor(probe, calibration, choice.layer, probing.kind, float(noise), *per_row)


def write_fitted(fitted: FittedMonitor, path: Path) -> None:
    tensors = {name: getattr(fitted, name) for name in PER_ROW} | fitted.probe.tensors("probe/")
    notes = [fitted.calibration.model_dump(), fitted.layer, fitted.kind, fitted.noise]
    write_tensors(path, tensors, notes)


def read_fitted(path: Path) -> FittedMonitor:
    tensors, (calibration, layer, kind, noise) = read_tensors(path)
    probe, per_row = Probe.from_tensors(tensors, "probe/"), (tensors[name] for name in PER_ROW)
    return FittedMonitor(probe, Calibration(**calibration), layer, kind, noise, *per_row)


def calibrate(
    scores: np.ndarray, confidence: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> Calibration:
    """From out-of-fold scores. The confidence is used only where it raises the inner AUC."""
    choices = (scores[:, None], np.column_stack([scores, confidence]))
    return max((_logistic(features, labels, folds) for features in choices), key=lambda c: c[1])[0]


def _logistic(
    features: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> tuple[Calibration, float]:
    scaled, mean, scale = standardise(features)
    tuned = CALIBRATOR.tune(scaled, labels, folds)
    raw = tuned.probe.after(mean, np.diag(1 / scale))
    calibration = Calibration(weights=tuple(raw.direction), bias=raw.biases[0][0])
    return calibration, tuned.inner_auc(scaled, labels, folds)
