"""The scaler and PCA that all probes of one layer and role share. They see no label."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from roleprobe.files.tensors import read_tensors, write_tensors

# Directions with less than this share of the largest variance are rounding noise.
RANK_TOLERANCE = 1e-6
# With more rows and more dimensions than this, an exact PCA is most of the analysis's time.
EXACT_UP_TO = 1280
SPARE_COLUMNS = 64
ROUNDS = 2
BLOCK_ROWS = 768


@dataclass(frozen=True)
class Basis:
    mean: np.ndarray
    projection: np.ndarray
    """Raw coordinates by components, with the scaling folded in."""

    def features(self, vectors: np.ndarray) -> np.ndarray:
        parts = [(block - self.mean) @ self.projection for block in _blocks(vectors)]
        return np.concatenate(parts, dtype=np.float64)


class Reduced(NamedTuple):
    """A role's basis, and all of its rows in it."""

    basis: Basis
    features: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, pca: int | None) -> "Reduced":
        basis = fit_basis(vectors, pca)
        return cls(basis, basis.features(vectors).astype(vectors.dtype))


Bases = Mapping[str, Reduced]
"""Of one layer, by role."""


def write_bases(bases: Bases, path: Path) -> None:
    tensors = {
        f"{role}/{name}": values
        for role, (basis, features) in bases.items()
        for name, values in (vars(basis) | {"features": features}).items()
    }
    write_tensors(path, tensors, list(bases))


def read_bases(path: Path) -> Bases:
    tensors, roles = read_tensors(path)
    return {
        role: Reduced(
            Basis(tensors[f"{role}/mean"], tensors[f"{role}/projection"]),
            tensors[f"{role}/features"],
        )
        for role in roles
    }


def standardise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standardised vectors, their mean and their scale."""
    mean = vectors.mean(0, dtype=np.float64).astype(vectors.dtype)
    centred = vectors - mean
    squares = sum(np.square(block).sum(0, dtype=np.float64) for block in _blocks(centred))
    scale = np.sqrt(squares / len(vectors)).astype(vectors.dtype)
    scale[scale <= 1e-6 * np.abs(mean)] = 1
    centred /= scale
    return centred, mean, scale


def fit_basis(vectors: np.ndarray, pca: int | None) -> Basis:
    x, mean, scale = standardise(vectors)
    pca = min(pca or len(x), *x.shape)
    is_large = min(x.shape) > max(EXACT_UP_TO, 4 * (pca + SPARE_COLUMNS))
    axes = iterated_axes(x, pca) if is_large else exact_axes(x, pca)
    if not axes.size:
        return Basis(mean, np.zeros((x.shape[1], 1), x.dtype))
    return Basis(mean, np.ascontiguousarray(axes / scale[:, None]))


def exact_axes(x: np.ndarray, pca: int) -> np.ndarray:
    """From the smaller of the two Gram matrices, and only its leading part.

    scikit-learn's exact solvers find every component.
    """
    wide = len(x) < x.shape[1]
    variances, axes = _leading(x @ x.T if wide else x.T @ x, pca)
    return x.T @ (axes / np.sqrt(variances)) if wide else axes


def iterated_axes(x: np.ndarray, pca: int) -> np.ndarray:
    """By subspace iteration. It starts among the columns, so the order of the rows has no say."""
    shape = x.shape[1], pca + SPARE_COLUMNS
    axes = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(ROUNDS):
        scores = x @ axes
        axes = x.T @ (scores @ _whitener(scores, shape[1], RANK_TOLERANCE**2))
    return axes @ _whitener(axes, pca, RANK_TOLERANCE)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    """A temporary as large as a layer costs more in page faults than in arithmetic."""
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _whitener(columns: np.ndarray, count: int, tolerance: float) -> np.ndarray:
    """Maps the columns to their leading orthonormal combinations. Quicker than a QR."""
    if not columns.size:
        return np.zeros((0, 0), columns.dtype)
    wide = columns.astype(np.float64)
    variances, axes = _leading(wide.T @ wide, count, tolerance)
    return (axes / np.sqrt(variances)).astype(columns.dtype)


def _leading(
    gram: np.ndarray, count: int, tolerance: float = RANK_TOLERANCE
) -> tuple[np.ndarray, np.ndarray]:
    size = len(gram)
    if count * 4 < size:
        variances, axes = eigh(gram, subset_by_index=(size - count, size - 1), overwrite_a=True)
    else:
        variances, axes = eigh(gram, driver="evd", overwrite_a=True)
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    real = variances > tolerance * variances[0]
    return variances[real], axes[:, real]
