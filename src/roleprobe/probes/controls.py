"""The control probes. Each fold fits one only at the layer where it is reported."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.baselines import fit_baselines
from roleprobe.probes.basis import Bases, Reduced
from roleprobe.probes.choice import chooser, layers_for
from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key, LayerFits
from roleprobe.probes.rivals import BEST_RIVAL, WITH_RIVAL, parts_of, with_probe
from roleprobe.probes.rows import Roles, Splits
from roleprobe.probes.settings import Probing
from roleprobe.probes.stacking import Scored, combine
from roleprobe.probes.states import States
from roleprobe.probes.tuning import Learner, Tuned

SHUFFLES = 10
PERCENTAGES = (12, 25, 50)
OTHER_ROLE = dict(zip(REQUIRED_ROLES, reversed(REQUIRED_ROLES), strict=True))


class Layer:
    """The generator's and the verifier's states at one layer, for all folds."""

    def __init__(self, vectors: Mapping[str, np.ndarray], bases: Bases, probing: Probing) -> None:
        self.vectors, self.bases, self.probing = vectors, bases, probing
        self.features = cache(self._features)

    def _features(self, train: str, test: str) -> np.ndarray:
        """All of one role's rows, in another's basis."""
        basis, own = self.bases[train]
        return own.astype(float) if train == test else basis.features(self.vectors[test])

    @cached_property
    def joint(self) -> np.ndarray:
        """Both roles' rows, each centred on its own mean, in one basis."""
        centred = [self.vectors[role] - self.bases[role].basis.mean for role in REQUIRED_ROLES]
        return Reduced.of(np.concatenate(centred), self.probing.pca).features.astype(float)


class ControlFold:
    def __init__(self, roles: Roles, layer: Layer, study: FoldFits, rivals: FoldFits) -> None:
        """`study` holds the study's own probes of this layer and fold."""
        self.roles, self.layer, self.study, self.rivals = roles, layer, study, rivals
        self.results = FoldFits(study.fold)
        self.features, self.learner = layer.features, Learner.of(layer.probing)
        self.training = {role: rows.folds != study.fold for role, rows in roles.items()}

    def tune(self, role: str, features: np.ndarray) -> Tuned:
        """Fit on the training part of `features`, which has one row for each of the role's."""
        rows, training = self.roles[role], self.training[role]
        return self.learner.tune(features[training], rows.labels[training], rows.folds[training])

    @cached_property
    def joint(self) -> Tuned:
        """One probe for both roles."""
        both = [self.roles[role] for role in REQUIRED_ROLES]
        labels = np.concatenate([rows.labels for rows in both])
        folds = np.concatenate([rows.folds for rows in both])
        training = folds != self.study.fold
        return self.learner.tune(self.layer.joint[training], labels[training], folds[training])

    def record(self, key: Key, tuned: Tuned, features: np.ndarray) -> None:
        """Score the held-out part of `features`, by a probe that the test role's labels fitted."""
        held_out = features[~self.training[key.test]]
        self.results.scores[key] = tuned.probe.score(held_out)
        self.results.noise[key] = tuned.noise_share(held_out)


ControlFit = Callable[[ControlFold, Key], None]
CONTROL_FITS: list[tuple[Key, ControlFit]] = []


def control(*keys: Key) -> Callable[[ControlFit], ControlFit]:
    """Marks a function that records further scores. It runs for each key, in every fold."""

    def marked(fit: ControlFit) -> ControlFit:
        CONTROL_FITS.extend((key, fit) for key in keys)
        return fit

    return marked


def fit_controls(
    splits: Splits,
    states: States,
    bases: Mapping[int, Bases],
    fits: LayerFits,
    rival_fits: Sequence[FoldFits],
    probing: Probing,
) -> list[FoldFits]:
    """By fold, with the detectors that see no state."""
    results = [fit for roles in splits for fit in fit_baselines(roles)]
    for found, rivals in zip(results, rival_fits, strict=True):
        found.scores |= rivals.scores
        found.noise |= rivals.noise
        found.merit, found.passes = rivals.merit, rivals.passes
    chosen = {key: layers_for(key, fits).by_fold for key, _ in CONTROL_FITS}
    for number in sorted(set().union(*chosen.values())):
        vectors = states.at(number, {role: splits[0][role] for role in REQUIRED_ROLES})
        layer = Layer(vectors, bases[number], probing)
        for index, (study, found) in enumerate(zip(fits[number], results, strict=True)):
            fold = ControlFold(splits[index // probing.folds], layer, study, rival_fits[index])
            for key, fit in CONTROL_FITS:
                if chosen[key][index] == number:
                    fit(fold, key)
            found.scores |= fold.results.scores
            found.noise |= fold.results.noise
            found.layers |= dict.fromkeys(fold.results.scores, number)
    return results


@control(*(Key(role, "generator", "shuffle") for role in REQUIRED_ROLES))
def _shuffled_labels(fold: ControlFold, key: Key) -> None:
    random = np.random.default_rng([fold.layer.probing.seed, fold.study.fold, 1])
    labels = fold.roles[key.train].labels[fold.training[key.train]]
    shuffled = np.column_stack([random.permutation(labels) for _ in range(SHUFFLES)])
    names = [key._replace(control=f"shuffle_{index}") for index in range(SHUFFLES)]
    _refit(fold, names, shuffled, np.ones(shuffled.shape, bool))


@control(*(Key(role, "generator", "percent") for role in REQUIRED_ROLES))
def _fewer_questions(fold: ControlFold, key: Key) -> None:
    """For the learning curve."""
    random = np.random.default_rng([fold.layer.probing.seed, fold.study.fold, 2])
    rows, training = fold.roles[key.train], fold.training[key.train]
    questions, index = np.unique(rows.units[training], return_inverse=True)
    place = random.permutation(len(questions))[index] / len(questions)
    used = place[:, None] < np.array(PERCENTAGES) / 100
    names = [key._replace(control=f"percent_{share}") for share in PERCENTAGES]
    _refit(fold, names, np.broadcast_to(rows.labels[training, None], used.shape), used)
    fold.results.noise |= dict.fromkeys(names, fold.study.noise[chooser(key)])


@control(*(Key(role, role, "erased") for role in REQUIRED_ROLES))
def _erased(fold: ControlFold, key: Key) -> None:
    """The role's probe, fitted anew without the direction between the other role's class means."""
    role, other = key.train, OTHER_ROLE[key.train]
    features, theirs = fold.features(role, role), fold.features(role, other)[fold.training[other]]
    labels = fold.roles[other].labels[fold.training[other]]
    direction = theirs[labels == 1].mean(0) - theirs[labels == 0].mean(0)
    direction /= np.linalg.norm(direction) or 1
    erased = features - np.outer(features @ direction, direction)
    fold.record(key, fold.tune(role, erased), erased)


@control(*(Key("both", role, "joint") for role in REQUIRED_ROLES))
def _joint(fold: ControlFold, key: Key) -> None:
    parts = np.split(fold.layer.joint, [len(fold.roles[REQUIRED_ROLES[0]])])
    fold.record(key, fold.joint, parts[REQUIRED_ROLES.index(key.test)])


@control(*(key._replace(control="with_outputs") for key in (CEILING, TRANSFER)))
def _with_outputs(fold: ControlFold, key: Key) -> None:
    rows = fold.roles["generator"]
    if outputs := parts_of("outputs", rows, fold.rivals):
        combine(rows, fold.study.fold, [*outputs, _scored(fold, key)]).record(fold.results, key)


@control(*(key._replace(control=WITH_RIVAL) for key in (CEILING, TRANSFER)))
def _with_rival(fold: ControlFold, key: Key) -> None:
    if BEST_RIVAL in fold.rivals.scores:
        found = with_probe(fold.roles["generator"], fold.rivals, _scored(fold, key))
        found.record(fold.results, key)


def _scored(fold: ControlFold, key: Key) -> Scored:
    rows = fold.roles["generator"]
    return Scored.of(rows, fold.study, chooser(key)).centred(rows, fold.study.fold)


def _refit(fold: ControlFold, keys: list[Key], labels: np.ndarray, used: np.ndarray) -> None:
    """Probes at their role's own C, on other labels or rows."""
    role, test, _ = keys[0]
    features = fold.features(role, role)[fold.training[role]]
    probes = fold.learner.kind.fit(features, labels, used, fold.study.strengths[role])
    held_out = fold.features(role, test)[~fold.training[test]]
    for key, probe in zip(keys, probes, strict=True):
        fold.results.scores[key] = probe.score(held_out)
