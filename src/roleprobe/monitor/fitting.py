"""Fits the monitor on all questions, and repeats its recipe fold by fold to measure it."""

from pathlib import Path

import numpy as np

from roleprobe.monitor.format import Calibration
from roleprobe.probes.basis import fit_basis, standardise
from roleprobe.probes.fits import CEILING, read_fits_by_layer
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, FEW_FEATURES, confidence_features
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import read_layer, read_roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner
from roleprobe.statistics.resampled_aucs import choose_layers
from roleprobe.statistics.series import inner_aucs
from roleprobe.tensors import write_tensors

# Nearly unregularised: shrinking would make the probabilities too timid.
CALIBRATOR = Learner(FEW_FEATURES.kind, (1.0,))


def fit_monitor(
    rows: Path, activations: Path, fits: list[Path], layers: list[int], settings: Probing, out: Path
) -> None:
    generator = read_roles(rows)["generator"]
    labels, folds = generator.labels, generator.folds
    confidence = confidence_features(*map(generator.column, CONFIDENCE_COLUMNS))
    by_layer = read_fits_by_layer(fits, layers)
    inner_auc = [inner_aucs(generator, found, CEILING) for found in by_layer.values()]
    choice = choose_layers(layers, np.array(inner_auc))

    held_out, confidence_alone = np.empty(len(labels)), np.empty(len(labels))
    for fold, layer in enumerate(choice.by_fold):
        fit, train = by_layer[layer][fold], folds != fold
        calibration = calibrate(fit.inner[CEILING], confidence[train], labels[train], folds[train])
        held_out[~train] = calibration.p_wrong(fit.scores[CEILING], confidence[~train])
        alone, _ = _logistic(confidence[train], labels[train], folds[train])
        confidence_alone[~train] = alone.p_wrong(confidence[~train, 0], confidence[~train, 1:])

    vectors = read_layer(activations, {"generator": generator}, choice.layer)["generator"]
    basis = fit_basis(vectors, settings.pca)
    features = basis.features(vectors)
    tuned = Learner.of(settings).tune(features, labels, folds)
    scores = tuned.inner_scores(features, folds)
    calibration = calibrate(scores, confidence, labels, folds)
    # The folds' own probes, averaged, score on the scale that was calibrated. A refit would not.
    probe = Probe.average(list(tuned.inner.values())).after(basis.mean, basis.projection)
    tensors = {
        "held_out": held_out,
        "confidence_alone": confidence_alone,
        "calibrated": calibration.p_wrong(scores, confidence),
    }
    noise = np.mean([by_layer[k][fold].noise[CEILING] for fold, k in enumerate(choice.by_fold)])
    notes = {"layer": choice.layer, "calibration": calibration.model_dump(), "noise": float(noise)}
    write_tensors(out, tensors | probe.tensors("probe/"), notes)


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
