"""The probe stage as the workflow runs it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.probes.controls import add_controls
from roleprobe.probes.cosine import compare_directions
from roleprobe.probes.fits import FoldFits, read_fits, write_fits
from roleprobe.probes.fold_probes import FoldProbes
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.rows import read_layer, read_roles
from roleprobe.probes.settings import Probing
from roleprobe.tensors import write_tensors


def fit_fold(
    rows: Path, activations: Path, layer: int, fold: int, settings: Probing, out: Path
) -> None:
    roles = read_roles(rows)
    cell = FoldProbes(roles, read_layer(activations, roles, layer), fold, settings)
    add_controls(cell)
    write_fits([cell.results], out)


def fit_cosine(
    rows: Path, activations: Path, fits: list[Path], layer: int, settings: Probing, out: Path
) -> None:
    roles, folds = read_roles(rows), read_fits(fits)
    vectors = read_layer(activations, {role: roles[role] for role in REQUIRED_ROLES}, layer)
    strengths = {role: usual_strength(folds, role) for role in REQUIRED_ROLES}
    kind = kind_named(settings.kind)
    found = compare_directions(roles, vectors, kind, strengths, settings.seed)
    write_tensors(out, {}, {"layer": layer, **found})


def usual_strength(fits: Sequence[FoldFits], role: str) -> float:
    """The C that most folds chose; of several, the most regularised."""
    return Counter(sorted(fit.strengths[role] for fit in fits)).most_common(1)[0][0]
