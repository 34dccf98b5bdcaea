"""A share of a ceiling's margin over chance, and its paired resamples."""

from collections.abc import Sequence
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

    @classmethod
    def largest(cls, shares: Sequence["Share"]) -> "Share":
        return cls(np.max([s.least for s in shares], 0), np.max([s.most for s in shares], 0))

    @property
    def value(self) -> float:
        return float(self.least[0]) if self.least[0] == self.most[0] else np.nan

    def low(self, tests: int = 1) -> float:
        """With `tests`, the bound holds for that many shares at once."""
        return float(np.quantile(self.least[1:], LEVELS[0] / tests, method="lower"))

    def high(self, tests: int = 1) -> float:
        return float(np.quantile(self.most[1:], 1 - LEVELS[0] / tests, method="higher"))

    def interval(self) -> Interval:
        return self.value, self.low(), self.high()

    def clipped(self) -> "Share":
        return Share(np.clip(self.least, 0, 1), np.clip(self.most, 0, 1))

    def __sub__(self, other: "Share") -> "Share":
        return Share(self.least - other.most, self.most - other.least)
