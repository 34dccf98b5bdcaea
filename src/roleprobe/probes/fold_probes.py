"""One layer and one held-out fold: each role's probe, applied frozen to other roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roleprobe.probes.basis import Basis, fit_basis
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.pairs import chooses_layer, tested_on
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Roles, Rows
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner, Tuned


@dataclass(frozen=True)
class RoleFit:
    basis: Basis
    tuned: Tuned
    raw_probe: Probe
    vectors: np.ndarray
    features: np.ndarray
    """All of the role's own rows, in its basis."""
    class_sums: np.ndarray


class Applied(NamedTuple):
    scores: np.ndarray
    """Of the held-out rows."""
    noise: float
    inner: np.ndarray | None
    features: np.ndarray | None
    """Of all rows. This and `inner` are only needed where the pair chooses a layer."""


def fit_role(rows: Rows, vectors: np.ndarray, fold: int, settings: Probing) -> RoleFit:
    training = rows.folds != fold
    basis = fit_basis(vectors[training], settings.pca)
    features = basis.features(vectors)
    learner = Learner.of(settings)
    tuned = learner.tune(features[training], rows.labels[training], rows.folds[training])
    class_sums = (rows.labels[~training] == np.array([[0], [1]])).astype(float) @ vectors[~training]
    raw_probe = tuned.probe.after(basis.mean, basis.projection)
    return RoleFit(basis, tuned, raw_probe, vectors, features, class_sums)


def apply_fit(
    fit: RoleFit, fitted_on: Rows, rows: Rows, vectors: np.ndarray, fold: int, all_rows: bool
) -> Applied:
    training, tuned = rows.folds != fold, fit.tuned
    features = inner = None
    if all_rows:
        features = fit.features if vectors is fit.vectors else fit.basis.features(vectors)
        inner = tuned.inner_scores(features[training], rows.folds[training])
    held_out = fit.basis.features(vectors[~training]) if features is None else features[~training]
    noise = tuned.noise_share(held_out) if rows.shares_labels_with(fitted_on) else 0.0
    return Applied(tuned.probe.score(held_out), noise, inner, features)


class FoldProbes:
    def __init__(
        self,
        roles: Roles,
        vectors: Mapping[str, np.ndarray],
        fold: int,
        settings: Probing,
        ladder: Collection[str] = (),
    ) -> None:
        self.roles, self.vectors, self.settings = roles, vectors, settings
        self.learner = Learner.of(settings)
        self.training = {role: rows.folds != fold for role, rows in roles.items()}
        self.results = results = FoldFits(fold)
        self.fitted = {role: fit_role(roles[role], vectors[role], fold, settings) for role in roles}
        self._features: dict[Key, np.ndarray] = {}
        for role, fit in self.fitted.items():
            results.strengths[role], results.probes[role] = fit.tuned.C, fit.raw_probe
            results.class_sums[role] = fit.class_sums
            for test in tested_on(role, roles, ladder):
                key, all_rows = Key(role, test), chooses_layer(role, test, ladder)
                found = apply_fit(fit, roles[role], roles[test], vectors[test], fold, all_rows)
                results.scores[key], results.noise[key] = found.scores, found.noise
                if found.inner is not None and found.features is not None:
                    results.inner[key], self._features[key] = found.inner, found.features

    def features(self, train: str, test: str) -> np.ndarray:
        """All of one role's rows, in another's basis."""
        if (key := Key(train, test)) not in self._features:
            self._features[key] = self.fitted[train].basis.features(self.vectors[test])
        return self._features[key]

    def tune(self, role: str, features: np.ndarray) -> Tuned:
        """Fit on the training part of `features`, which has one row for each of the role's."""
        rows, training = self.roles[role], self.training[role]
        return self.learner.tune(features[training], rows.labels[training], rows.folds[training])

    def record(self, key: Key, tuned: Tuned, features: np.ndarray) -> None:
        """Score the held-out part of `features`, by a probe that the test role's labels fitted."""
        held_out = features[~self.training[key.test]]
        self.results.scores[key] = tuned.probe.score(held_out)
        self.results.noise[key] = tuned.noise_share(held_out)
