"""The steps that fit probes, for one layer at a time."""

from collections import Counter
from collections.abc import Collection, Sequence

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.controls import add_controls
from roleprobe.probes.cosine import compare_directions
from roleprobe.probes.fits import FoldFits
from roleprobe.probes.fold_probes import FoldProbes
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.rows import Splits
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States


def fit_fold(
    splits: Splits, states: States, ladder: Collection[str], probing: Probing, layer: int, fold: int
) -> FoldFits:
    draw, held_out = divmod(fold, probing.folds)
    roles = splits[draw]
    probes = FoldProbes(roles, states.at(layer, roles), held_out, probing, ladder)
    add_controls(probes)
    return probes.results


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
