"""A share of a ceiling's margin over chance, and its paired resamples."""

from dataclasses import dataclass

import numpy as np

from roleprobe.statistics.resampling import CHANCE, LEVELS

Interval = tuple[float, float, float]


@dataclass(frozen=True)
class Share:
    """A resample in which the ceiling has no margin could mean any share, so it counts against
    both ends of an interval. Elsewhere `least` and `most` are equal."""

    least: np.ndarray
    most: np.ndarray

    @classmethod
    def of(cls, auc: np.ndarray, ceiling: np.ndarray) -> "Share":
        margin = ceiling - CHANCE
        shares = np.maximum(auc - CHANCE, 0) / np.where(margin > 0, margin, np.nan)
        unknown = np.isnan(shares)
        return cls(np.where(unknown, 0, shares), np.where(unknown, np.inf, shares))

    @property
    def value(self) -> float:
        return float(self.least[0]) if self.least[0] == self.most[0] else np.nan

    def interval(self) -> Interval:
        low = np.quantile(self.least[1:], LEVELS[0], method="lower")
        high = np.quantile(self.most[1:], LEVELS[1], method="higher")
        return self.value, float(low), float(high)
