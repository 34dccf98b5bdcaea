"""A quantity's draws as table cells."""

import numpy as np

from roleprobe.probes.fits import Key
from roleprobe.statistics.resampling import interval, reading


def estimate(draws: np.ndarray, name: str = "value") -> dict[str, float]:
    return dict(zip((name, "low", "high"), interval(draws), strict=True))


def prefixed(name: str, values: tuple[float, float, float]) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def auc_cells(key: Key, layer: int | None, draws: np.ndarray) -> dict[str, object]:
    roles = {"train_role": key.train, "test_role": key.test}
    return {**roles, "layer": layer, **estimate(draws, "auc"), "reading": reading(draws)}
