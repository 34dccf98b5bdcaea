"""Out-of-fold scores over all rows, and their ranks, quantiles and correlations."""

from collections.abc import Sequence

import numpy as np

from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.rows import Roles, Rows


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties averaged. Importing scipy.stats for this would cost each job a second."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / 2


def out_of_fold(roles: Roles, fits: Sequence[FoldFits], key: Key) -> np.ndarray:
    rows = roles[key.test]
    scores = np.empty(len(rows))
    for fit in fits:
        scores[rows.folds == fit.fold] = fit.scores[key]
    return scores


def within_fold_z(scores: np.ndarray, rows: Rows) -> np.ndarray:
    """Scores without each fold's own offset and scale."""
    standard = np.empty(len(scores))
    for fold in np.unique(rows.folds):
        own = scores[rows.folds == fold]
        standard[rows.folds == fold] = (own - own.mean()) / (own.std() or 1)
    return standard


def quantile_of(values: np.ndarray, count: int) -> np.ndarray:
    """From 0 to `count` - 1. Equal values share theirs."""
    return np.searchsorted(np.sort(values), values) * count // len(values)


def correlation_draws(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    moments = np.array([first, second, first**2, second**2, first * second], np.float32)
    a, b, aa, bb, ab = moments @ weights / weights.sum(0)
    spread = np.sqrt(np.maximum((aa - a**2) * (bb - b**2), 0))
    return np.divide(ab - a * b, spread, out=np.full(len(a), np.nan), where=spread > 0)
