"""The AUC over pairs of rows that share a block, such as a fold."""

from itertools import pairwise

import numpy as np

MANY_COLUMNS = 400


def count_pairs(
    scores: np.ndarray, labels: np.ndarray, blocks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Pairs ranked correctly (ties count half) and all pairs, for each column of row weights."""
    totals = np.zeros((2, weights.shape[1]))
    for block in np.unique(blocks):
        wrong, right = (np.flatnonzero((blocks == block) & (labels == value)) for value in (1, 0))
        right = right[np.argsort(scores[right])]
        below = _running_sums(weights[right])
        beaten = below[np.searchsorted(scores[right], scores[wrong], "left")]
        beaten += below[np.searchsorted(scores[right], scores[wrong], "right")]
        counts = weights[wrong]
        beaten *= counts
        totals[0] += beaten.sum(0, dtype=np.float64) / 2
        totals[1] += counts.sum(0, dtype=np.float64) * below[-1]
    return totals


def _running_sums(rows: np.ndarray) -> np.ndarray:
    """From 0. `cumsum` walks down one column at a time, which is slow where there are many."""
    sums = np.zeros((len(rows) + 1, rows.shape[1]), np.float32)
    sums[1:] = rows
    if rows.shape[1] < MANY_COLUMNS:
        return np.cumsum(sums, 0, out=sums)
    for before, row in pairwise(sums):
        row += before
    return sums


def ratio(totals: np.ndarray) -> np.ndarray:
    """The AUC from `count_pairs`. NaN where there is no pair."""
    wins, pairs = totals
    return np.divide(wins, pairs, out=np.full_like(wins, np.nan), where=pairs > 0)


def pairs_by_block(scores: np.ndarray, labels: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """`count_pairs` without weights, for each block in sorted order."""
    if not len(scores):
        return np.zeros((2, 0))
    order = np.lexsort((scores, blocks))
    scores, labels, blocks = scores[order], labels[order], blocks[order]
    new_block = np.append(True, blocks[1:] != blocks[:-1])
    ties = np.flatnonzero(new_block | np.append(True, scores[1:] != scores[:-1]))
    wrong, right = (np.add.reduceat(labels == value, ties, dtype=float) for value in (1, 0))
    starts = np.flatnonzero(new_block[ties])
    before = np.cumsum(right) - right
    wins, all_wrong, all_right = np.add.reduceat(
        np.array([wrong * (before + right / 2), wrong, right]), starts, axis=1
    )
    return np.array([wins - all_wrong * before[starts], all_wrong * all_right])


def auc(scores: np.ndarray, labels: np.ndarray, blocks: np.ndarray) -> float:
    wins, pairs = pairs_by_block(scores, labels, blocks).sum(1)
    return float(wins / pairs) if pairs else np.nan
