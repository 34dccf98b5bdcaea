"""The steps that fit probes, for one layer at a time."""

from collections import Counter
from collections.abc import Collection, Sequence

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.basis import Bases, Reduced
from roleprobe.probes.cosine import compare_directions
from roleprobe.probes.fits import FoldFits
from roleprobe.probes.fold_probes import fit_probes, permuted_transfer
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.rows import Splits
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States


def fit_bases(splits: Splits, states: States, probing: Probing, layer: int) -> Bases:
    vectors = states.at(layer, splits[0])
    return {role: Reduced.of(own, probing.pca) for role, own in vectors.items()}


def fit_fold(
    splits: Splits,
    states: States,
    bases: Bases,
    ladder: Collection[str],
    probing: Probing,
    layer: int,
    fold: int,
) -> FoldFits:
    draw, held_out = divmod(fold, probing.folds)
    roles = splits[draw]
    vectors = states.at(layer, roles)
    fit = fit_probes(roles, vectors, bases, held_out, probing, ladder)
    fit.permuted_pairs = permuted_transfer(roles, vectors, bases, fit, probing)
    return fit


def fit_cosine(
    splits: Splits, states: States, fits: Sequence[FoldFits], probing: Probing, layer: int
) -> dict[str, float | bool]:
    roles = splits[0]
    vectors = states.at(layer, {role: roles[role] for role in REQUIRED_ROLES})
    strengths = {role: usual_strength(fits, role) for role in REQUIRED_ROLES}
    return compare_directions(roles, vectors, kind_named(probing.kind), strengths, probing.seed)


def usual_strength(fits: Sequence[FoldFits], role: str) -> float:
    """The C that most folds chose; of several, the most regularised."""
    return Counter(sorted(fit.strengths[role] for fit in fits)).most_common(1)[0][0]
