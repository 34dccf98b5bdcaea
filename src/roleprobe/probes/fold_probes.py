"""One layer and one held-out fold: each role's probe, applied frozen to every role."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roleprobe.probes.basis import Basis, fit_basis
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner, Tuned


@dataclass(frozen=True)
class RoleFit:
    basis: Basis
    tuned: Tuned
    features: dict[str, np.ndarray]
    """Every role's rows, in this role's basis."""


class FoldProbes:
    def __init__(
        self, roles: Roles, vectors: Mapping[str, np.ndarray], fold: int, settings: Probing
    ) -> None:
        self.roles, self.vectors, self.settings = roles, vectors, settings
        self.learner = Learner.of(settings)
        self.training = {role: rows.folds != fold for role, rows in roles.items()}
        self.results = FoldFits(fold)
        self.fitted = {role: self._fit(role) for role in roles}

    def tune(self, role: str, features: np.ndarray) -> Tuned:
        """Fit on the training part of `features`, which has one row for each of the role's."""
        rows, training = self.roles[role], self.training[role]
        return self.learner.tune(features[training], rows.labels[training], rows.folds[training])

    def record(self, key: Key, tuned: Tuned, features: np.ndarray, linked: bool = True) -> None:
        held_out = features[~self.training[key.test]]
        self.results.scores[key] = tuned.probe.score(held_out)
        self.results.noise[key] = tuned.noise_share(held_out) if linked else 0.0

    def _fit(self, role: str) -> RoleFit:
        basis = fit_basis(self.vectors[role][self.training[role]], self.settings.pca)
        features = {other: basis.features(self.vectors[other]) for other in self.roles}
        tuned = self.tune(role, features[role])
        self.results.strengths[role] = tuned.C
        self.results.probes[role] = tuned.probe.after(basis.mean, basis.projection)
        for other, rows in self.roles.items():
            key, training = Key(role, other), self.training[other]
            self.record(key, tuned, features[other], rows.shares_labels_with(self.roles[role]))
            self.results.inner[key] = tuned.inner_scores(
                features[other][training], rows.folds[training]
            )
        return RoleFit(basis, tuned, features)
