"""The control probes of one layer and fold. They reuse its scalers and PCAs."""

from collections.abc import Callable

import numpy as np

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.auc import pairs_by_block
from roleprobe.probes.basis import fit_basis
from roleprobe.probes.fits import CEILING, TRANSFER, Key
from roleprobe.probes.fold_probes import FoldProbes
from roleprobe.probes.kinds import with_a_direction
from roleprobe.probes.outputs import FEW_FEATURES, detectors, scaled_on
from roleprobe.probes.permuting import permute_labels

SHUFFLES = 10
PERMUTED_PROBES = 200
PERCENTAGES = (12, 25, 50)
OTHER_ROLE = dict(zip(REQUIRED_ROLES, reversed(REQUIRED_ROLES), strict=True))

ControlFit = Callable[[FoldProbes], None]
CONTROL_FITS: list[ControlFit] = []


def control(fit: ControlFit) -> ControlFit:
    """Marks a function that records further scores. Every caller of the analysis then runs it."""
    CONTROL_FITS.append(fit)
    return fit


def add_controls(fold: FoldProbes) -> None:
    for fit in CONTROL_FITS:
        fit(fold)


@control
def _on_each_role(fold: FoldProbes) -> None:
    for role in REQUIRED_ROLES:
        _shuffled_labels(fold, role)
        _fewer_rows(fold, role)
        _erased(fold, role)


@control
def _joint(fold: FoldProbes) -> None:
    """One probe for both roles, each centred on its own training mean."""
    centred = {role: fold.vectors[role] - fold.fitted[role].basis.mean for role in REQUIRED_ROLES}

    def training_rows(values: Callable[[str], np.ndarray]) -> np.ndarray:
        return np.concatenate([values(role)[fold.training[role]] for role in REQUIRED_ROLES])

    basis = fit_basis(training_rows(centred.__getitem__), fold.settings.pca)
    features = {role: basis.features(vectors) for role, vectors in centred.items()}
    tuned = fold.learner.tune(
        training_rows(features.__getitem__),
        training_rows(lambda role: fold.roles[role].labels),
        training_rows(lambda role: fold.roles[role].folds),
    )
    for role in REQUIRED_ROLES:
        fold.record(Key("both", role, "joint"), tuned, features[role])


@control
def _with_outputs(fold: FoldProbes) -> None:
    """The output detectors and a probe's score, combined on the inner out-of-fold scores."""
    outputs = list(detectors(fold.roles).values())
    rows, training, results = fold.roles["generator"], fold.training["generator"], fold.results
    for key in (CEILING, TRANSFER) if outputs else ():
        score = np.empty(len(rows))
        score[training], score[~training] = results.inner[key], results.scores[key]
        # Each fold's probe adds its own offset to another role's scores.
        for inner in np.unique(rows.folds[training]):
            score[rows.folds == inner] -= score[rows.folds == inner].mean()
        features = scaled_on(np.column_stack([*outputs, score]), training)
        tuned = FEW_FEATURES.tune(features[training], rows.labels[training], rows.folds[training])
        combined = key._replace(control="with_outputs")
        fold.record(combined, tuned, features)
        variance = tuned.probe.score(features[training]).var()
        probe_part = tuned.probe.direction[-1] ** 2 / (variance or 1)
        results.noise[combined] = min(
            1.0, results.noise[combined] + probe_part * results.noise[key]
        )


@control
def _any_direction(fold: FoldProbes) -> None:
    """How well the verifier's probe transfers when its labels are permuted within each question.

    All folds take the same permutations. Drawn anew, their luck would average out over the folds,
    which that of the true labels does not.
    """
    rows, training, fitted = fold.roles["verifier"], fold.training["verifier"], fold.fitted
    random = np.random.default_rng([fold.settings.seed, 4])
    everything = np.zeros(len(rows), int)
    labels = permute_labels(rows.labels, rows.units, everything, PERMUTED_PROBES, random)[training]
    kind, C = with_a_direction(fold.learner.kind, fitted["verifier"].tuned.C)
    probes = kind.fit(fitted["verifier"].features[training], labels, np.ones_like(labels, bool), C)
    held_out = ~fold.training["generator"]
    features, truth = fold.features(*TRANSFER[:2])[held_out], fold.roles["generator"].labels
    one_block = np.zeros(len(features), int)
    fold.results.permuted_pairs = np.column_stack(
        [pairs_by_block(p.score(features), truth[held_out], one_block).sum(1) for p in probes]
    )


def _refit(
    fold: FoldProbes, role: str, controls: list[str], labels: np.ndarray, used: np.ndarray
) -> None:
    """Probes at the role's own C, on other labels or rows, scored on the generator's rows."""
    fitted = fold.fitted[role]
    held_out = fold.features(role, "generator")[~fold.training["generator"]]
    features = fitted.features[fold.training[role]]
    probes = fold.learner.kind.fit(features, labels, used, fitted.tuned.C)
    for name, probe in zip(controls, probes, strict=True):
        fold.results.scores[Key(role, "generator", name)] = probe.score(held_out)


def _shuffled_labels(fold: FoldProbes, role: str) -> None:
    random = np.random.default_rng([fold.settings.seed, fold.results.fold, 1])
    labels = fold.roles[role].labels[fold.training[role]]
    shuffled = np.column_stack([random.permutation(labels) for _ in range(SHUFFLES)])
    names = [f"shuffle_{index}" for index in range(SHUFFLES)]
    _refit(fold, role, names, shuffled, np.ones(shuffled.shape, bool))


def _fewer_rows(fold: FoldProbes, role: str) -> None:
    """Shares of the questions, for the learning curve, and the smaller role's number of rows."""
    random = np.random.default_rng([fold.settings.seed, fold.results.fold, 2])
    rows, training = fold.roles[role], fold.training[role]
    labels = rows.labels[training]
    questions, index = np.unique(rows.units[training], return_inverse=True)
    place = random.permutation(len(questions))[index] / len(questions)
    subsets = {f"percent_{share}": place < share / 100 for share in PERCENTAGES}
    fewest = min(fold.training[name].sum() for name in REQUIRED_ROLES)
    subsets["equal_rows"] = random.permutation(len(labels)) < fewest
    used = np.column_stack(list(subsets.values()))
    _refit(fold, role, list(subsets), np.broadcast_to(labels[:, None], used.shape), used)
    noise = fold.results.noise
    for name in subsets:
        noise[Key(role, "generator", name)] = noise[Key(role, "generator")]


def _erased(fold: FoldProbes, role: str) -> None:
    """The role's probe, fitted anew without the direction between the other role's class means."""
    other, features = OTHER_ROLE[role], fold.fitted[role].features
    theirs = fold.features(role, other)[fold.training[other]]
    labels = fold.roles[other].labels[fold.training[other]]
    direction = theirs[labels == 1].mean(0) - theirs[labels == 0].mean(0)
    direction /= np.linalg.norm(direction) or 1
    erased = features - np.outer(features @ direction, direction)
    fold.record(Key(role, role, "erased"), fold.tune(role, erased), erased)
