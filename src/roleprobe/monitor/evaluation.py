"""What a monitor is worth on graded answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv, expit

from roleprobe.monitor.rivalry import Rivalry
from roleprobe.probes.auc import count_pairs, ratio
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.probes.rows import Rows
from roleprobe.probes.stacking import Scored
from roleprobe.questions.question import Question
from roleprobe.statistics.resampling import LEVELS, counts_of, interval
from roleprobe.statistics.settings import Bootstrap

BINS = 5
FOLDS = 5
# Resamples cannot show how a class of a few answers varies, so their interval would be too narrow.
LEAST_FOR_AN_INTERVAL = 10
# Bounds the memory that counting takes.
DRAWS_AT_ONCE = 256


class Graded(NamedTuple):
    """A row an answer."""

    log_odds: np.ndarray
    confidence: np.ndarray
    wrong: np.ndarray
    marks: np.ndarray
    """Equal for the repeats of a question."""
    states: np.ndarray

    def only(self, kept: np.ndarray) -> "Graded":
        return Graded(*(column[kept] for column in self))


def evaluation(rows: Graded, threshold: float) -> dict[str, Any]:
    """A figure is None where the answers cannot give it, as when none is wrong."""
    p_wrong = expit(rows.log_odds)
    questions, units = np.unique(rows.marks, return_inverse=True)
    counts = counts_of(len(questions), Bootstrap())
    own, alone = (
        _auc_draws(scores, rows.wrong, units, counts) for scores in (p_wrong, -rows.confidence)
    )
    figures: dict[str, Any] = {}
    for name, draws in {"auc": own, "confidence_auc": alone, "gain": own - alone}.items():
        value, *ends = interval(draws)
        figures |= _named(name, value, *(ends if has_intervals(rows) else (np.nan, np.nan)))
    figures |= {"threshold": threshold, **flag_rates(p_wrong > threshold, rows)}
    return figures | calibration_figures(p_wrong, rows.wrong)


def against_rivals(
    rows: Graded, answered: Sequence[tuple[Question, str]], outputs: np.ndarray
) -> dict[str, Any]:
    """The rivals learn from these answers, fold by fold: a saved one would quote its questions.

    `outputs` has a column for each of CONFIDENCE_COLUMNS.
    """
    # Only here does a monitor need scikit-learn, which is slow to import.
    from roleprobe.probes.ngrams import text_features
    from roleprobe.probes.rival_fits import fit_on

    rival, draws = None, dict.fromkeys(("rival_auc", "gain_over_rival"), np.full(2, np.nan))
    if has_intervals(rows):
        # Marks are hashes, so their order is a random one.
        questions, units = np.unique(rows.marks, return_inverse=True)
        folded = Rows(pa.table({"label": 1 * rows.wrong, "unit": units, "fold": units % FOLDS}))
        measures = dict(zip(CONFIDENCE_COLUMNS, confidence_features(*outputs.T).T, strict=True))
        fits = fit_on(folded, measures, text_features(answered))
        found = Rivalry.of(folded, fits, [Scored(rows.log_odds)] * FOLDS)
        rival, draws = found.rival, found.draws(folded, counts_of(len(questions), Bootstrap()))
    figures: dict[str, Any] = {"rival": rival}
    for name, own in draws.items():
        figures |= _named(name, *interval(own))
    return figures


def has_intervals(rows: Graded) -> bool:
    classes = (rows.marks[rows.wrong], rows.marks[~rows.wrong])
    return min(len(np.unique(marks)) for marks in classes) >= LEAST_FOR_AN_INTERVAL


def flag_rates(flagged: np.ndarray, rows: Graded) -> dict[str, float | None]:
    """With Clopper-Pearson intervals, in which a question's repeats count as one answer."""
    figures: dict[str, float | None] = {}
    for name, among in (("false_alarm_rate", ~rows.wrong), ("detection_rate", rows.wrong)):
        size = len(np.unique(rows.marks[among]))
        rate = flagged[among].mean() if size else np.nan
        low = 0.0 if rate == 0 else betaincinv(rate * size, (1 - rate) * size + 1, LEVELS[0])
        high = 1.0 if rate == 1 else betaincinv(rate * size + 1, (1 - rate) * size, LEVELS[1])
        figures |= _named(name, rate, low, high)
    return figures


def calibration_figures(p_wrong: np.ndarray, wrong: np.ndarray) -> dict[str, Any]:
    bins = [
        {
            "answers": len(b),
            "p_wrong": p_wrong[b].mean().item(),
            "error_rate": wrong[b].mean().item(),
        }
        for b in np.array_split(np.argsort(p_wrong, kind="stable"), min(BINS, len(wrong)))
    ]
    misses = sum(b["answers"] * abs(b["p_wrong"] - b["error_rate"]) for b in bins)
    return {
        "error_rate": float(wrong.mean()),
        "mean_p_wrong": float(p_wrong.mean()),
        "brier_score": float(np.square(p_wrong - wrong).mean()),
        "calibration_error": misses / len(wrong),
        "calibration": bins,
    }


def _auc_draws(
    scores: np.ndarray, wrong: np.ndarray, units: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    parts = np.split(counts, range(DRAWS_AT_ONCE, counts.shape[1], DRAWS_AT_ONCE), axis=1)
    one_block = np.zeros(len(scores), int)
    return ratio(np.hstack([count_pairs(scores, wrong, one_block, part[units]) for part in parts]))


def _named(name: str, *values: float) -> dict[str, float | None]:
    names = (name, f"{name}_low", f"{name}_high")
    return {n: None if np.isnan(v) else float(v) for n, v in zip(names, values, strict=True)}
