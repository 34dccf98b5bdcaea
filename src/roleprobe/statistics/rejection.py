"""The prediction rejection ratio: how much of the best possible abstaining a detector achieves."""

from collections.abc import Sequence

import numpy as np

from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.rows import Splits, by_split


def rejection_over_folds(splits: Splits, fits: Sequence[FoldFits], key: Key) -> float:
    """The mean of the folds' ratios: like an AUC, it compares only rows of one fold."""
    ratios = [
        rejection_ratio(fit.scores[key], wrong)
        for roles, own in by_split(splits, fits)
        for fit in own
        if len(set(wrong := roles[key.test].labels[roles[key.test].folds == fit.fold])) > 1
    ]
    return float(np.mean(ratios)) if ratios else np.nan


def rejection_ratio(scores: np.ndarray, wrong: np.ndarray) -> float:
    """1 where all errors are withheld first, and 0 for a random order."""
    accuracy = 1 - wrong.mean()
    return (kept_accuracy(scores, wrong) - accuracy) / (kept_accuracy(wrong, wrong) - accuracy)


def kept_accuracy(scores: np.ndarray, wrong: np.ndarray) -> float:
    """Of the k least suspect answers, averaged over every k and over the orders of tied scores."""
    _, tie, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    right = np.repeat(1 - np.bincount(tie, wrong) / sizes, sizes)
    return float(np.mean(np.cumsum(right) / np.arange(1, len(right) + 1)))
