"""The cosine between the two roles' probes in the full residual space, with its references."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.basis import standardise
from roleprobe.probes.kinds import Kind, with_a_direction
from roleprobe.probes.rows import Roles, Rows, question_count

SPLITS = 5
SHUFFLES = 10
# Below this a probe barely agrees with itself, and its cosine with another says nothing.
LEAST_CEILING = 0.1


def compare_directions(
    roles: Roles,
    vectors: Mapping[str, np.ndarray],
    kind: Kind,
    strengths: Mapping[str, float],
    seed: int,
) -> dict[str, float | bool]:
    random = np.random.default_rng([seed, 3])
    count = question_count(roles)
    halves = np.column_stack([random.permutation(count) < count / 2 for _ in range(SPLITS)])
    (g, g_first, g_second, g_shuffled), (v, v_first, v_second, v_shuffled) = (
        _directions(
            roles[role], vectors[role], halves, *with_a_direction(kind, strengths[role]), random
        )
        for role in REQUIRED_ROLES
    )
    floor_low, floor_high = np.quantile(g_shuffled @ v_shuffled.T, [0.025, 0.975])
    own = np.array([(g_first * g_second).sum(1), (v_first * v_second).sum(1)])
    across = ((g_first * v_second).sum(1) + (g_second * v_first).sum(1)) / 2
    reliability = np.maximum(own.mean(1), 0)
    informative = bool(reliability.min() >= max(LEAST_CEILING, floor_high))
    corrected = across / np.sqrt(reliability.prod()) if informative else np.full(SPLITS, np.nan)
    return {
        "cosine": float(g[0] @ v[0]),
        "floor_low": float(floor_low),
        "floor_high": float(floor_high),
        # Spearman-Brown: from two halves' agreement to that of two whole samples.
        "ceiling": float(np.sqrt((2 * reliability / (1 + reliability)).prod())),
        **_spread("split_half_generator", own[0]),
        **_spread("split_half_verifier", own[1]),
        **_spread("corrected", corrected),
        "informative": informative,
    }


def write_cosine(found: Mapping[str, float | bool], path: Path) -> None:
    write_tensors(path, {}, found)


def read_cosine(path: Path) -> dict[str, float | bool]:
    return read_tensors(path)[1]


def _spread(name: str, values: np.ndarray) -> dict[str, float]:
    summary = {name: values.mean(), f"{name}_low": values.min(), f"{name}_high": values.max()}
    return {key: float(value) for key, value in summary.items()}


def _directions(
    rows: Rows,
    vectors: np.ndarray,
    halves: np.ndarray,
    kind: Kind,
    C: float,
    random: np.random.Generator,
) -> list[np.ndarray]:
    """Unit vectors in raw coordinates: from all rows, first halves, second halves, shuffles."""
    features, _, scale = standardise(vectors)
    everything = np.ones((len(rows), 1), bool)
    first = halves[rows.units]
    used = np.hstack([everything, first, ~first, everything.repeat(SHUFFLES, 1)])
    shuffled = [random.permutation(rows.labels) for _ in range(SHUFFLES)]
    labels = np.column_stack([rows.labels] * (1 + 2 * SPLITS) + shuffled)
    raw = np.array([probe.weights for probe in kind.fit(features, labels, used, C)]) / scale
    raw /= np.maximum(np.linalg.norm(raw, axis=1, keepdims=True), 1e-300)
    return np.split(raw, [1, 1 + SPLITS, 1 + 2 * SPLITS])
