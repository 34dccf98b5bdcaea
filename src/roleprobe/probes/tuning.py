"""Fits a probe, choosing its strength by leaving out one training fold at a time."""

from dataclasses import dataclass

import numpy as np

from roleprobe.probes.auc import auc
from roleprobe.probes.basis import Basis
from roleprobe.probes.kinds import Kind, kind_named
from roleprobe.probes.probe import Probe
from roleprobe.probes.settings import Probing


@dataclass(frozen=True)
class Tuned:
    C: float
    probe: Probe
    inner: dict[int, Probe]
    """By training fold: the probe that was fitted without it."""

    def after(self, basis: Basis) -> "Tuned":
        """The same probes, for raw states."""
        inner = {k: probe.after(basis.mean, basis.projection) for k, probe in self.inner.items()}
        return Tuned(self.C, self.probe.after(basis.mean, basis.projection), inner)

    def inner_scores(self, features: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Scores of rows, each from a probe that never saw its question."""
        scores = np.empty(len(features))
        for fold in np.unique(folds):
            scores[folds == fold] = self.inner.get(fold, self.probe).score(features[folds == fold])
        return scores

    def inner_auc(self, features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> float:
        """The merit by which choices are made. 0 where no fold has both labels."""
        return float(np.nan_to_num(auc(self.inner_scores(features, folds), labels, folds)))

    def noise_share(self, features: np.ndarray) -> float:
        return noise_share(np.array([probe.score(features) for probe in self.inner.values()]))


def noise_share(scores: np.ndarray) -> float:
    """How much of the variance of the inner probes' scores is the luck of the training rows.

    Two inner probes differ in one of their k folds, so if the scores were all luck they would
    correlate at 1 - 1/k.
    """
    if len(scores) < 2 or scores.shape[1] < 3 or not np.ptp(scores, axis=1).all():
        return 1.0
    scores = scores - scores.mean(1, keepdims=True)
    total = (scores / np.linalg.norm(scores, axis=1, keepdims=True)).sum(0)
    correlation = (total @ total - len(scores)) / (len(scores) * (len(scores) - 1))
    return float(np.clip((len(scores) - 1) * (1 - correlation), 0, 1))


@dataclass(frozen=True)
class Learner:
    kind: Kind
    strengths: tuple[float, ...]

    @classmethod
    def of(cls, settings: Probing) -> "Learner":
        kind = kind_named(settings.kind)
        return cls(kind, kind.STRENGTHS if settings.C == "auto" else (settings.C,))

    def tune(self, features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> Tuned:
        names = [int(fold) for fold in np.unique(folds)]
        used = np.column_stack([np.ones(len(folds), bool), *(folds != fold for fold in names)])
        repeated = np.broadcast_to(labels[:, None], used.shape)
        candidates = []
        for C in self.strengths:
            whole, *inner = self.kind.fit(features, repeated, used, C)
            candidates.append(Tuned(C, whole, dict(zip(names, inner, strict=True))))
        if len(candidates) == 1:
            return candidates[0]
        return max(candidates, key=lambda tuned: tuned.inner_auc(features, labels, folds))
