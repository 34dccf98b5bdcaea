"""Resamples of questions, and intervals from them.

A quantity is an array of draws: its value on the sample itself, then on each resample. All
quantities share the resamples, so plain arithmetic on them gives paired intervals.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from roleprobe.probes.auc import count_pairs, pairs_by_block, ratio
from roleprobe.probes.rows import Roles, Rows, question_count
from roleprobe.statistics.settings import Bootstrap

LEVELS = (0.025, 0.975)
CHANCE = 0.5


def resample_counts(roles: Roles, settings: Bootstrap) -> np.ndarray:
    """Questions by draws: how often each question is drawn."""
    return counts_of(question_count(roles), settings)


@lru_cache(1)
def counts_of(size: int, settings: Bootstrap) -> np.ndarray:
    random = np.random.default_rng(settings.seed)
    counts = np.ones((size, settings.resamples + 1), np.uint8)
    for draw in range(1, settings.resamples + 1):
        counts[:, draw] = np.bincount(random.integers(size, size=size), minlength=size)
    counts.flags.writeable = False
    return counts


def tally(
    scores: np.ndarray, rows: Rows, counts: np.ndarray, folds: int, strata: np.ndarray | None = None
) -> np.ndarray:
    """Folds by (wins, pairs) by draws. With `strata`, a pair also shares its stratum."""
    blocks = np.zeros(len(rows), int) if strata is None else strata
    return np.array(
        [
            count_pairs(scores[own], rows.labels[own], blocks[own], counts[rows.units[own]])
            for own in (rows.folds == fold for fold in range(folds))
        ]
    )


def paired_tally(scores: np.ndarray, rows: Rows, counts: np.ndarray, folds: int) -> np.ndarray:
    """As `tally`, over pairs of one question's rows. One drawn twice gives its pair twice."""
    _, first, question = np.unique(rows.column("question_id"), True, True)
    pairs, drawn = pairs_by_block(scores, rows.labels, question), counts[rows.units[first]]
    return np.array(
        [pairs[:, own] @ drawn[own] for own in (rows.folds[first] == fold for fold in range(folds))]
    )


def over_splits(tallies: Sequence[np.ndarray]) -> np.ndarray:
    """Joins the tallies of several draws of the folds.

    The value rests on all. Each resample takes one in turn, so an interval covers their spread.
    """
    draws = np.arange(tallies[0].shape[-1])
    takes = [(draws % len(tallies) == index) | (draws == 0) for index in range(len(tallies))]
    return np.concatenate([found * taken for found, taken in zip(tallies, takes, strict=True)])


def auc_draws(tallies: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """The AUC over all folds, widened for what resampling fixed scores cannot see.

    A question's label also trains the probes of the other folds, so the folds' errors are
    correlated. That adds the scores' noise share to the variance: it doubles where there is no
    signal. The addition is independent, so it is borrowed from the neighbouring resample.
    """
    draws = ratio(tallies.sum(0))
    borrowed = np.nan_to_num(np.roll(draws[1:], 1) - draws[0])
    draws[1:] = np.clip(draws[1:] + np.sqrt(noise) * borrowed, 0, 1)
    return draws


def interval(draws: np.ndarray) -> tuple[float, float, float]:
    """The value and its 95% percentile interval."""
    resampled = draws[1:][~np.isnan(draws[1:])]
    low, high = np.quantile(resampled, LEVELS) if len(resampled) else (np.nan, np.nan)
    return float(draws[0]), float(low), float(high)


def reading(draws: np.ndarray) -> str:
    """An AUC against chance, in a word."""
    value, low, high = interval(draws)
    if np.isnan(value):
        return ""
    return "above chance" if low > CHANCE else "inverted" if high < CHANCE else "includes chance"


def includes_zero(difference: np.ndarray) -> bool:
    _, low, high = interval(difference)
    return low <= 0 <= high
