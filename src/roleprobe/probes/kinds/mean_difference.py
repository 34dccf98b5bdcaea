"""The direction from the right answers' mean to the wrong answers' mean."""

import numpy as np

from roleprobe.probes.probe import Probe

LINEAR = True
STRENGTHS = (1.0,)


def fit(features: np.ndarray, labels: np.ndarray, used: np.ndarray, C: float) -> list[Probe]:
    wrong, right = (
        (rows / np.maximum(rows.sum(0), 1)).T @ features
        for rows in (used & (labels == 1), used & (labels == 0))
    )
    return [Probe(w - r, bias=-(w - r) @ (w + r) / 2) for w, r in zip(wrong, right, strict=True)]
