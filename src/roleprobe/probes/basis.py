"""The scaler and PCA that all probes of one (layer, fold, role) share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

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


def standardise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standardised vectors, their mean and their scale."""
    mean = vectors.mean(0, dtype=np.float64).astype(vectors.dtype)
    centred = vectors - mean
    squares = sum(np.square(block).sum(0, dtype=np.float64) for block in _blocks(centred))
    scale = np.sqrt(squares / len(vectors)).astype(vectors.dtype)
    scale[scale <= 1e-6 * np.abs(mean)] = 1
    centred /= scale
    return centred, mean, scale


def fit_basis(vectors: np.ndarray, dimensions: int | None) -> Basis:
    x, mean, scale = standardise(vectors)
    kept = min(dimensions or len(x), *x.shape)
    is_large = min(x.shape) > max(EXACT_UP_TO, 4 * (kept + SPARE_COLUMNS))
    axes = iterated_axes(x, kept) if is_large else exact_axes(x, kept)
    if not axes.size:
        return Basis(mean, np.zeros((x.shape[1], 1), x.dtype))
    return Basis(mean, axes / scale[:, None])


def exact_axes(x: np.ndarray, kept: int) -> np.ndarray:
    """From the smaller of the two Gram matrices, and only its leading part.

    scikit-learn's exact solvers find every component.
    """
    wide = len(x) < x.shape[1]
    variances, axes = _leading(x @ x.T if wide else x.T @ x, kept)
    return x.T @ (axes / np.sqrt(variances)) if wide else axes


def iterated_axes(x: np.ndarray, kept: int) -> np.ndarray:
    """By subspace iteration. It starts among the columns, so the order of the rows has no say."""
    shape = x.shape[1], kept + SPARE_COLUMNS
    axes = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(ROUNDS):
        scores = x @ axes
        axes = x.T @ (scores @ _whitener(scores, shape[1], RANK_TOLERANCE**2))
    return axes @ _whitener(axes, kept, RANK_TOLERANCE)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    """A temporary as large as a layer costs more in page faults than in arithmetic."""
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))


def _whitener(columns: np.ndarray, kept: int, tolerance: float) -> np.ndarray:
    """Maps the columns to their leading orthonormal combinations. Quicker than a QR."""
    if not columns.size:
        return np.zeros((0, 0), columns.dtype)
    wide = columns.astype(np.float64)
    variances, axes = _leading(wide.T @ wide, kept, tolerance)
    return (axes / np.sqrt(variances)).astype(columns.dtype)


def _leading(
    gram: np.ndarray, kept: int, tolerance: float = RANK_TOLERANCE
) -> tuple[np.ndarray, np.ndarray]:
    size = len(gram)
    if kept * 4 < size:
        variances, axes = eigh(gram, subset_by_index=(size - kept, size - 1), overwrite_a=True)
    else:
        variances, axes = eigh(gram, driver="evd", overwrite_a=True)
    variances, axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]
    real = variances > tolerance * variances[0]
    return variances[real], axes[:, real]
