"""L2 logistic regression, with scikit-learn's objective.

scikit-learn fits one problem at a time, which is bound by memory speed. Here the inner folds,
shuffles and halves of one matrix are solved together, by matrix products.
"""

import numpy as np
from scipy.optimize import minimize

from roleprobe.probes.probe import Probe

LINEAR = True
STRENGTHS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
# In the rescaled problem this is about a thousandth of a weight's standard error.
GRADIENT_TOLERANCE = 1e-3
TYPICAL_CURVATURE = 0.2
# More feature values than this no longer fit the processor's cache, and are read as float32. Its
# rounding allows a hundredth of a standard error in the worst weight.
DOUBLE_PRECISION_UP_TO = 2**18
SINGLE_PRECISION_TOLERANCE = 1e-2


def fit(features: np.ndarray, labels: np.ndarray, used: np.ndarray, C: float) -> list[Probe]:
    is_large = features.size > DOUBLE_PRECISION_UP_TO
    x: np.ndarray = np.asarray(features, np.float32 if is_large else np.float64)
    # Problems by rows, so that each one's values are contiguous.
    y, counts = (np.ascontiguousarray(values.T, x.dtype) for values in (labels, used))
    squares = np.append(np.einsum("ij,ij->j", x, x), len(x))
    penalty = np.append(np.full(x.shape[1], 1 / C), 0)
    # PCA features are uncorrelated, so this scale makes the Hessian nearly the identity.
    scale = (TYPICAL_CURVATURE * np.outer(counts.mean(1), squares) + penalty + 1e-9) ** -0.5

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(scale.shape) * scale
        narrow = weights.astype(x.dtype)
        logits = narrow[:, :-1] @ x.T + narrow[:, -1:]
        # One exponential serves the loss and its slope.
        tails = np.exp(-np.abs(logits))
        losses = counts * (np.maximum(logits, 0) + np.log1p(tails) - y * logits)
        loss = losses.sum(dtype=np.float64) + np.vdot(penalty * weights, weights) / 2
        residuals = counts * (0.5 + np.copysign(1 / (1 + tails) - 0.5, logits) - y)
        gradient = np.column_stack([residuals @ x, residuals.sum(1)]) + penalty * weights
        return float(loss), (gradient * scale).ravel()

    tolerance = SINGLE_PRECISION_TOLERANCE if is_large else GRADIENT_TOLERANCE
    options = {"gtol": tolerance, "ftol": 0.0, "maxiter": 5000, "maxcor": 6}
    found = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return [Probe(row[:-1], bias=row[-1]) for row in found.x.reshape(scale.shape) * scale]
