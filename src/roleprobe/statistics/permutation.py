"""Permutation tests over questions, on fixed out-of-fold scores."""

import numpy as np
from scipy.stats import rankdata

from roleprobe.statistics.resampling import CHANCE
from roleprobe.statistics.settings import Bootstrap


def permuted_labels(
    labels: np.ndarray, units: np.ndarray, blocks: np.ndarray, settings: Bootstrap
) -> np.ndarray:
    """Rows by draws: the true labels, then permutations of them.

    Questions of one block and size swap their labels whole, and each question's rows swap among
    themselves. So a verifier's question keeps one right and one wrong candidate.
    """
    random = np.random.default_rng([settings.seed, 1])
    permuted = np.repeat(labels[:, None], settings.resamples + 1, 1)
    sizes = np.bincount(units)[units]
    by_question = np.argsort(units, kind="stable")
    for block, size in sorted(set(zip(blocks.tolist(), sizes.tolist(), strict=True))):
        members = by_question[((blocks == block) & (sizes == size))[by_question]]
        questions = labels[members].reshape(-1, size)
        order = np.tile(np.arange(len(questions), dtype=np.int32), (settings.resamples, 1))
        swapped = random.permuted(questions[random.permuted(order, axis=1)], axis=2)
        permuted[members, 1:] = swapped.reshape(settings.resamples, -1).T
    return permuted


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
        wins += rankdata(scores[blocks == block]) @ labels - wrong * (wrong + 1) / 2
        pairs += wrong * (len(labels) - wrong)
    margins = np.abs(wins / (pairs or np.nan) - CHANCE)
    margins[1:] *= np.sqrt(2) if refitted else 1
    return margins


def p_value(observed: float, null: np.ndarray) -> float:
    if np.isnan(observed):
        return np.nan
    return float((1 + (null >= observed - 1e-12).sum()) / (1 + len(null)))
