"""The scaler and PCA that all probes of one (layer, fold, role) share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

# Directions with less than this share of the largest variance are rounding noise.
RANK_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Basis:
    mean: np.ndarray
    projection: np.ndarray
    """Raw coordinates by components, with the scaling folded in."""

    def features(self, vectors: np.ndarray) -> np.ndarray:
        return ((vectors - self.mean) @ self.projection).astype(np.float64)


def standardise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standardised vectors, their mean and their scale."""
    mean = vectors.mean(0, dtype=np.float64).astype(vectors.dtype)
    centred = vectors - mean
    scale = np.sqrt(np.square(centred).mean(0, dtype=np.float64)).astype(vectors.dtype)
    scale[scale <= 1e-6 * np.abs(mean)] = 1
    centred /= scale
    return centred, mean, scale


def fit_basis(vectors: np.ndarray, dimensions: int | None) -> Basis:
    """An exact PCA from the smaller of the two Gram matrices, and only its leading part.

    scikit-learn's exact solvers find every component, and its fast one is approximate.
    """
    x, mean, scale = standardise(vectors)
    wide = len(x) < x.shape[1]
    gram = x @ x.T if wide else x.T @ x
    size = len(gram)
    kept = min(dimensions or size, size)
    if kept * 4 < size:
        variances, axes = eigh(gram, subset_by_index=(size - kept, size - 1), overwrite_a=True)
    else:
        variances, axes = eigh(gram, driver="evd", overwrite_a=True)
    variances, axes = variances[::-1][:kept], axes[:, ::-1][:, :kept]
    real = variances > RANK_TOLERANCE * variances[0]
    if not real.any():
        return Basis(mean, np.zeros((x.shape[1], 1), x.dtype))
    axes = x.T @ (axes[:, real] / np.sqrt(variances[real])) if wide else axes[:, real]
    return Basis(mean, axes / scale[:, None])
