"""One role's outcomes as effects, with resamples of the questions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from roleprobe.causal.directions import NULL, UNSTEERED
from roleprobe.statistics.resampling import LEVELS
from roleprobe.statistics.settings import Bootstrap

# In log-odds. Rounding alone moves an outcome by less.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Effect:
    draws: np.ndarray
    """On the questions themselves, then on each resample."""
    slopes: np.ndarray
    """Of `add` against the unsteered doubt. NaN for `erase`."""
    plain: float
    """The mean over the cases, wherever their odds stood."""
    questions: int
    valid_probability: float
    unsteered_valid_probability: float

    def interval(self, draws: np.ndarray) -> tuple[float, float, float]:
        """Widened as Student's t would, since plain percentiles cover too little of few questions.

        A resample that is NaN could mean any value, so it counts against both ends.
        """
        if np.isnan(draws[0]):
            return np.nan, np.nan, np.nan
        freedom = max(self.questions - 1, 1)
        tail = stats.norm.cdf(stats.t.ppf(LEVELS[0], freedom) * np.sqrt(1 + 1 / freedom))
        least, most = (np.where(np.isnan(draws), end, draws)[1:] for end in (-np.inf, np.inf))
        low = np.quantile(least, tail, method="lower")
        return float(draws[0]), float(low), float(np.quantile(most, 1 - tail, method="higher"))


class Tested:
    """One role's outcomes at one layer. A set of questions is a mask over them."""

    def __init__(self, outcomes: pd.DataFrame, bootstrap: Bootstrap) -> None:
        self._bootstrap = bootstrap
        ids, question = np.unique(outcomes["question_id"], return_inverse=True)
        label = outcomes["label"].to_numpy()
        values = np.array(
            [outcomes["doubt"] - outcomes["even_odds"], outcomes["valid_probability"]]
        )
        # Each as (doubt above even odds, valid probability) by questions by (gold, distractor).
        self._found: dict[object, np.ndarray] = {}
        for key, rows in outcomes.groupby(["direction", "intervention", "dose"]).indices.items():
            self._found[key] = np.full((2, len(ids), 2), np.nan)
            self._found[key][:, question[rows], label[rows]] = values[:, rows]
        names = outcomes["direction"].unique()
        self.nulls = [name for name in names if name.startswith(NULL)]
        self.directions = [name for name in names if name and name not in self.nulls]
        self.doses = sorted(set(outcomes.loc[outcomes["intervention"] == "add", "dose"].abs()))

    def questions_with(self, direction: str, dose: float = 1.0) -> np.ndarray:
        return ~np.isnan(self._found[direction, "add", dose][0, :, 0])

    def effect(
        self, direction: str, intervention: str, questions: np.ndarray, dose: float = 1.0
    ) -> Effect:
        size = int(questions.sum())
        random = np.random.default_rng(self._bootstrap.seed)
        resamples = random.integers(size, size=(self._bootstrap.resamples, size))
        drawn = np.vstack([np.arange(size), resamples])
        doubt, changes, valid = self._cases(direction, intervention, questions, dose)
        draws, slopes = _estimates(intervention, doubt, changes, drawn)
        return Effect(draws, slopes, changes.mean(), size, min(valid[1:]), valid[0])

    def value(self, direction: str, intervention: str, questions: np.ndarray) -> float:
        """The effect without its resamples."""
        doubt, changes, _ = self._cases(direction, intervention, questions, 1.0)
        return float(_estimates(intervention, doubt, changes, np.arange(len(doubt))[None])[0][0])

    def _cases(
        self, direction: str, intervention: str, questions: np.ndarray, dose: float
    ) -> tuple[np.ndarray, np.ndarray, list[float]]:
        """The unsteered doubts, what the push does to them, and each run's valid probability."""
        doses = (dose, -dose) if intervention == "add" else (dose,)
        keys = [UNSTEERED, *((direction, intervention, signed) for signed in doses)]
        found = np.array([self._found[key][:, questions] for key in keys])
        doubt, *steered = found[:, 0]
        if intervention == "add":
            changes = (steered[0] - steered[1]) / 2
        else:
            changes = np.diff(doubt - steered[0])
        return doubt, changes, found[:, 1].mean((1, 2)).tolist()


def _estimates(
    intervention: str, doubt: np.ndarray, changes: np.ndarray, drawn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `drawn` questions, the effect and its slope.

    A push that only flattens the answers raises a low doubt and lowers a high one, so `add` is read
    off a least-squares line at even odds. A real erasure is a flattening, and keeps its mean.
    """

    def mean(values: np.ndarray) -> np.ndarray:
        return values.mean(1)[drawn].mean(1)

    if intervention != "add":
        return mean(changes), np.full(len(drawn), np.nan)
    variance = mean(doubt**2) - mean(doubt) ** 2
    covariance = mean(doubt * changes) - mean(doubt) * mean(changes)
    slopes = covariance / np.where(variance > ROUNDING**2, variance, np.inf)
    return mean(changes) - slopes * mean(doubt), slopes
