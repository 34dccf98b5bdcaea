"""L2 logistic regression, with scikit-learn's objective.

scikit-learn fits one problem at a time, which is bound by memory speed. Here the inner folds,
shuffles and halves of one matrix are solved together, by matrix products.
"""

import numpy as np
from scipy.optimize import minimize

from roleprobe.probes.probe import Probe

LINEAR = True
STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1)
# In the rescaled problem this is about a thousandth of a weight's standard error.
GRADIENT_TOLERANCE = 1e-3
TYPICAL_CURVATURE = 0.2


def fit(features: np.ndarray, labels: np.ndarray, used: np.ndarray, C: float) -> list[Probe]:
    x = np.asarray(features, np.float64)
    # Problems by rows, so that each one's values are contiguous.
    y, counts = np.ascontiguousarray(labels.T, float), np.ascontiguousarray(used.T, float)
    squares = np.append(np.einsum("ij,ij->j", x, x), len(x))
    penalty = np.append(np.full(x.shape[1], 1 / C), 0)
    # PCA features are uncorrelated, so this scale makes the Hessian nearly the identity.
    scale = (TYPICAL_CURVATURE * np.outer(counts.mean(1), squares) + penalty + 1e-9) ** -0.5

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(scale.shape) * scale
        logits = weights[:, :-1] @ x.T + weights[:, -1:]
        # One exponential serves the loss and its slope: these passes are most of a fit's time.
        tails = np.exp(-np.abs(logits))
        softplus = np.maximum(logits, 0) + np.log1p(tails)
        loss = np.vdot(counts, softplus - y * logits) + np.vdot(penalty * weights, weights) / 2
        residuals = counts * (0.5 + np.copysign(1 / (1 + tails) - 0.5, logits) - y)
        gradient = np.column_stack([residuals @ x, residuals.sum(1)]) + penalty * weights
        return float(loss), (gradient * scale).ravel()

    options = {"gtol": GRADIENT_TOLERANCE, "ftol": 0.0, "maxiter": 5000, "maxcor": 6}
    found = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return [Probe.linear(row[:-1], row[-1]) for row in found.x.reshape(scale.shape) * scale]
