"""A quantity's draws as table cells."""

from collections.abc import Iterable

import numpy as np

from roleprobe.probes.fits import Key
from roleprobe.statistics.resampling import interval, reading


def estimate(draws: np.ndarray, name: str = "value") -> dict[str, float]:
    return dict(zip((name, "low", "high"), interval(draws), strict=True))


def prefixed(name: str, values: tuple[float, float, float]) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def listed(layers: Iterable[int]) -> str:
    return " ".join(map(str, sorted(set(layers))))


def interval_columns(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def auc_cells(key: Key, layer: int | None, draws: np.ndarray) -> dict[str, object]:
    roles = {"train_role": key.train, "test_role": key.test}
    return {**roles, "layer": layer, **estimate(draws, "auc"), "reading": reading(draws)}
