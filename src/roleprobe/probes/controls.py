"""The control probes of one layer and fold. They reuse the cell's scalers and PCAs."""

import numpy as np

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.basis import fit_basis
from roleprobe.probes.fits import CEILING, TRANSFER, Key
from roleprobe.probes.fold_probes import FoldProbes
from roleprobe.probes.outputs import FEW_FEATURES, detectors, scaled_on

SHUFFLES = 10
PERCENTAGES = (12, 25, 50)
OTHER_ROLE = dict(zip(REQUIRED_ROLES, reversed(REQUIRED_ROLES), strict=True))


def add_controls(cell: FoldProbes) -> None:
    for role in REQUIRED_ROLES:
        _shuffled_labels(cell, role)
        _fewer_rows(cell, role)
        _erased(cell, role)
    _joint(cell)
    _with_outputs(cell)


def _refit(
    cell: FoldProbes, role: str, controls: list[str], labels: np.ndarray, used: np.ndarray
) -> None:
    """Probes at the role's own C, on other labels or rows, scored on the generator's rows."""
    fitted = cell.fitted[role]
    features = fitted.features[role][cell.training[role]]
    held_out = fitted.features["generator"][~cell.training["generator"]]
    probes = cell.learner.kind.fit(features, labels, used, fitted.tuned.C)
    for control, probe in zip(controls, probes, strict=True):
        cell.results.scores[Key(role, "generator", control)] = probe.score(held_out)


def _shuffled_labels(cell: FoldProbes, role: str) -> None:
    random = np.random.default_rng([cell.settings.seed, cell.results.fold, 1])
    labels = cell.roles[role].labels[cell.training[role]]
    shuffled = np.column_stack([random.permutation(labels) for _ in range(SHUFFLES)])
    names = [f"shuffle_{index}" for index in range(SHUFFLES)]
    _refit(cell, role, names, shuffled, np.ones(shuffled.shape, bool))


def _fewer_rows(cell: FoldProbes, role: str) -> None:
    """Shares of the questions, for the learning curve, and the smaller role's number of rows."""
    random = np.random.default_rng([cell.settings.seed, cell.results.fold, 2])
    rows, training = cell.roles[role], cell.training[role]
    labels = rows.labels[training]
    questions, index = np.unique(rows.units[training], return_inverse=True)
    place = random.permutation(len(questions))[index] / len(questions)
    subsets = {f"percent_{share}": place < share / 100 for share in PERCENTAGES}
    fewest = min(cell.training[name].sum() for name in REQUIRED_ROLES)
    subsets["equal_rows"] = random.permutation(len(labels)) < fewest
    used = np.column_stack(list(subsets.values()))
    _refit(cell, role, list(subsets), np.broadcast_to(labels[:, None], used.shape), used)
    for control in subsets:
        cell.results.noise[Key(role, "generator", control)] = cell.results.noise[
            Key(role, "generator")
        ]


def _erased(cell: FoldProbes, role: str) -> None:
    """The role's probe, fitted anew without the direction between the other role's class means."""
    other, features = OTHER_ROLE[role], cell.fitted[role].features
    theirs = features[other][cell.training[other]]
    labels = cell.roles[other].labels[cell.training[other]]
    direction = theirs[labels == 1].mean(0) - theirs[labels == 0].mean(0)
    direction /= np.linalg.norm(direction) or 1
    erased = features[role] - np.outer(features[role] @ direction, direction)
    cell.record(Key(role, role, "erased"), cell.tune(role, erased), erased)


def _joint(cell: FoldProbes) -> None:
    """One probe for both roles, each centred on its own training mean."""
    roles = [(cell.roles[role], cell.training[role]) for role in REQUIRED_ROLES]
    means = {role: cell.fitted[role].basis.mean for role in REQUIRED_ROLES}
    pooled = np.concatenate([cell.vectors[r][cell.training[r]] - means[r] for r in REQUIRED_ROLES])
    basis = fit_basis(pooled, cell.settings.pca)
    tuned = cell.learner.tune(
        basis.features(pooled),
        np.concatenate([rows.labels[training] for rows, training in roles]),
        np.concatenate([rows.folds[training] for rows, training in roles]),
    )
    for role, mean in means.items():
        cell.record(Key("both", role, "joint"), tuned, basis.features(cell.vectors[role] - mean))


def _with_outputs(cell: FoldProbes) -> None:
    """The output detectors and a probe's score, combined on the inner out-of-fold scores."""
    outputs = list(detectors(cell.roles).values())
    rows, training, results = cell.roles["generator"], cell.training["generator"], cell.results
    for key in (CEILING, TRANSFER) if outputs else ():
        score = np.empty(len(rows))
        score[training], score[~training] = results.inner[key], results.scores[key]
        # Each fold's probe adds its own offset to another role's scores.
        for fold in np.unique(rows.folds[training]):
            score[rows.folds == fold] -= score[rows.folds == fold].mean()
        features = scaled_on(np.column_stack([*outputs, score]), training)
        tuned = FEW_FEATURES.tune(features[training], rows.labels[training], rows.folds[training])
        combined = key._replace(control="with_outputs")
        cell.record(combined, tuned, features)
        variance = tuned.probe.score(features[training]).var()
        probe_part = tuned.probe.direction[-1] ** 2 / (variance or 1)
        results.noise[combined] = min(
            1.0, results.noise[combined] + probe_part * results.noise[key]
        )
