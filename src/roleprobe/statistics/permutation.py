"""Permutation tests over questions, on fixed out-of-fold scores."""

from functools import lru_cache

import numpy as np

from roleprobe.probes.permuting import permute_labels
from roleprobe.statistics.resampling import CHANCE
from roleprobe.statistics.series import ranks
from roleprobe.statistics.settings import Bootstrap


def permuted_labels(
    labels: np.ndarray, units: np.ndarray, blocks: np.ndarray, settings: Bootstrap
) -> np.ndarray:
    """Rows by draws: the true labels, then permutations of them within each block."""
    return _permuted(np.array([labels, units, blocks], np.int64).tobytes(), settings)


@lru_cache(2)
def _permuted(rows: bytes, settings: Bootstrap) -> np.ndarray:
    """At every layer, a role has either the planted labels or the model's own."""
    labels, units, blocks = np.frombuffer(rows, np.int64).reshape(3, -1)
    labels, random = labels.astype(np.int8), np.random.default_rng([settings.seed, 1])
    permuted = permute_labels(labels, units, blocks, settings.resamples, random)
    draws = np.column_stack([labels, permuted])
    draws.flags.writeable = False
    return draws


def null_margins(
    scores: np.ndarray, permuted: np.ndarray, blocks: np.ndarray, refitted: bool
) -> np.ndarray:
    """The AUC's distance from chance, for the true labels and each permutation.

    `refitted`: the labels also train the other folds' probes, which doubles the null variance.
    """
    wins, pairs = np.zeros(permuted.shape[1]), 0.0
    for block in np.unique(blocks):
        labels = permuted[blocks == block]
        wrong = int(labels[:, 0].sum())
        wins += ranks(scores[blocks == block]) @ labels - wrong * (wrong + 1) / 2
        pairs += wrong * (len(labels) - wrong)
    margins = np.abs(wins / (pairs or np.nan) - CHANCE)
    margins[1:] *= np.sqrt(2) if refitted else 1
    return margins


def p_value(observed: float, null: np.ndarray) -> float:
    if np.isnan(observed):
        return np.nan
    return float((1 + (null >= observed - 1e-12).sum()) / (1 + len(null)))
