"""Mean differences that have not seen a fold's questions, and null directions beside them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from roleprobe.causal.settings import TEST_ROLES, Causal
from roleprobe.probes.permuting import permute_labels
from roleprobe.probes.rows import Roles, fold_count

NULL = "null"
# As a direction, an intervention and a dose.
UNSTEERED = ("", "none", 0.0)


@dataclass(frozen=True)
class FoldDirections:
    units: dict[str, np.ndarray]
    """Of length 1, by the role that they were fitted in, and then `null1`, `null2` and so on."""
    length: float
    """That of the tested role's own direction."""


def fit_directions(
    roles: Roles, vectors: Mapping[str, np.ndarray], settings: Causal
) -> dict[tuple[str, int], FoldDirections]:
    """By tested role and fold, at the one layer that `vectors` are of."""
    random = np.random.default_rng(settings.seed)
    found = {}
    for tested in TEST_ROLES:
        rows = roles[tested]
        permuted = permute_labels(
            rows.labels, rows.units, rows.folds, settings.null_directions, random
        )
        for fold in range(fold_count(roles)):
            true = {
                role: _differences(values, roles[role].labels[:, None], roles[role].folds != fold)[
                    0
                ]
                for role, values in vectors.items()
            }
            units = {role: _unit(direction) for role, direction in true.items()}
            # A permuted fit lies along the true one, and stretched it would have the true effect.
            span = np.array(list(units.values()))
            nulls = _differences(vectors[tested], permuted, rows.folds != fold)
            projection, lengths = np.linalg.pinv(span), np.linalg.norm(nulls, axis=1)
            for _ in range(2):  # The second time removes what rounding left.
                nulls -= nulls @ projection @ span
            # Where nothing else is left, stretched rounding would point along the true one again.
            nulls[np.linalg.norm(nulls, axis=1) < 1e-9 * lengths] = 0
            units |= {f"{NULL}{number}": _unit(null) for number, null in enumerate(nulls, 1)}
            found[tested, fold] = FoldDirections(
                {name: unit.astype(np.float32) for name, unit in units.items()},
                float(np.linalg.norm(true[tested])),
            )
    return found


def _differences(vectors: np.ndarray, labels: np.ndarray, training: np.ndarray) -> np.ndarray:
    """For each column of labels, the wrong rows' mean less the right rows'."""
    wrong, right = ((labels == value) & training[:, None] for value in (1, 0))
    return (wrong / wrong.sum(0) - right / right.sum(0)).T @ vectors


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
