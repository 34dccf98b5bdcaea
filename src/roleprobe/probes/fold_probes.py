"""One layer and one held-out fold: each role's probe, applied frozen to other roles."""

from collections.abc import Collection, Mapping

import numpy as np

from roleprobe.probes.auc import auc, pairs_by_block
from roleprobe.probes.basis import Bases
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.kinds import kind_named, with_a_direction
from roleprobe.probes.pairs import chooses_layer, tested_on
from roleprobe.probes.permuting import permute_labels
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner, Tuned

PERMUTED_PROBES = 200


def fit_probes(
    roles: Roles,
    vectors: Mapping[str, np.ndarray],
    bases: Bases,
    fold: int,
    probing: Probing,
    ladder: Collection[str] = (),
) -> FoldFits:
    """One for each role that has a basis."""
    fit, learner = FoldFits(fold), Learner.of(probing)
    for role, (basis, narrow) in bases.items():
        rows, features = roles[role], narrow.astype(float)
        training = rows.folds != fold
        tuned = learner.tune(features[training], rows.labels[training], rows.folds[training])
        raw = tuned.after(basis)
        fit.strengths[role], fit.probes[role] = tuned.C, raw.probe
        classes = rows.labels[~training] == np.array([[0], [1]])
        fit.class_sums[role] = classes.astype(float) @ vectors[role][~training]
        for test in tested_on(role, roles, ladder):
            probes, inputs = (tuned, features) if test == role else (raw, vectors[test])
            _apply(fit, Key(role, test), roles, probes, inputs, chooses_layer(role, test, ladder))
    return fit


def _apply(
    fit: FoldFits, key: Key, roles: Roles, tuned: Tuned, inputs: np.ndarray, chooses: bool
) -> None:
    rows = roles[key.test]
    training = rows.folds != fit.fold
    held_out = inputs[~training].astype(float)
    fit.scores[key] = tuned.probe.score(held_out)
    fit.noise[key] = tuned.noise_share(held_out) if rows.shares_labels_with(roles[key.train]) else 0
    if chooses:
        fit.inner[key] = inner = tuned.inner_scores(inputs, rows.folds)[training]
        merit = auc(inner, rows.labels[training], rows.folds[training])
        fit.merit[key] = float(np.nan_to_num(merit))


def permuted_transfer(
    roles: Roles, vectors: Mapping[str, np.ndarray], bases: Bases, fit: FoldFits, probing: Probing
) -> np.ndarray:
    """Transfer's wins and pairs, when the verifier's labels are permuted within each question.

    All folds and layers take the same permutations. Drawn anew, their luck would average out,
    which that of the true labels does not.
    """
    rows, (basis, features) = roles["verifier"], bases["verifier"]
    training, held_out = rows.folds != fit.fold, roles["generator"].folds == fit.fold
    random, everything = np.random.default_rng([probing.seed, 4]), np.zeros(len(rows), int)
    labels = permute_labels(rows.labels, rows.units, everything, PERMUTED_PROBES, random)[training]
    kind, C = with_a_direction(kind_named(probing.kind), fit.strengths["verifier"])
    probes = kind.fit(features[training].astype(float), labels, np.ones_like(labels, bool), C)
    tested = basis.features(vectors["generator"][held_out])
    truth, one_block = roles["generator"].labels[held_out], np.zeros(len(tested), int)
    return np.column_stack(
        [pairs_by_block(probe.score(tested), truth, one_block).sum(1) for probe in probes]
    )
