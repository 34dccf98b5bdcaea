"""Combines a few scores of the generator's rows into one detector, fold by fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.outputs import FEW_FEATURES, scaled_on
from roleprobe.probes.rows import Rows


class Scored(NamedTuple):
    """All rows, as one fold sees them: its own held out, and the others by inner folds."""

    scores: np.ndarray
    noise: float = 0.0

    @classmethod
    def of(cls, rows: Rows, fit: FoldFits, key: Key) -> "Scored":
        return cls.joined(rows, fit.fold, fit.inner[key], fit.scores[key], fit.noise[key])

    @classmethod
    def joined(
        cls, rows: Rows, fold: int, inner: np.ndarray, held_out: np.ndarray, noise: float
    ) -> "Scored":
        scores, training = np.empty(len(rows)), rows.folds != fold
        scores[training], scores[~training] = inner, held_out
        return cls(scores, noise)

    def centred(self, rows: Rows, fold: int) -> "Scored":
        """Each inner fold's probe adds its own offset, most of all to another role's scores."""
        scores = self.scores.copy()
        for inner in np.setdiff1d(rows.folds, fold):
            scores[rows.folds == inner] -= scores[rows.folds == inner].mean()
        return self._replace(scores=scores)


class Combined(NamedTuple):
    held_out: np.ndarray
    noise: float
    merit: float
    last_weight: float

    def record(self, fit: FoldFits, key: Key) -> None:
        fit.scores[key], fit.noise[key], fit.merit[key] = self.held_out, self.noise, self.merit


def combine(rows: Rows, fold: int, parts: Sequence[Scored]) -> Combined:
    """By a logistic regression on the training rows."""
    training = rows.folds != fold
    features = scaled_on(np.column_stack([part.scores for part in parts]), training)
    known = features[training], rows.labels[training], rows.folds[training]
    tuned, held_out = FEW_FEATURES.tune(*known), features[~training]
    weights, variance = tuned.probe.weights, tuned.probe.score(known[0]).var()
    inherited = np.square(weights) @ [part.noise for part in parts] / (variance or 1)
    noise = min(1.0, tuned.noise_share(held_out) + float(inherited))
    return Combined(tuned.probe.score(held_out), noise, tuned.inner_auc(*known), weights[-1])
