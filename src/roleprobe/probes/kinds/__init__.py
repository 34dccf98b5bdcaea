"""Probe kinds. Each module here is one, under its own name, and follows `Kind`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    import numpy as np

    from roleprobe.probes.probe import Probe

FALLBACK_C = 1e-3


class Kind(Protocol):
    LINEAR: bool
    STRENGTHS: tuple[float, ...]
    """The values of C to choose from, the most regularised first."""

    def fit(
        self, features: "np.ndarray", labels: "np.ndarray", used: "np.ndarray", C: float
    ) -> "list[Probe]":
        """One probe for each column of `labels`, on the rows which that column of `used` marks."""


def kind_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def with_a_direction(kind: Kind, C: float) -> tuple[Kind, float]:
    """For checks on a probe's direction. A kind that has none gets a logistic stand-in."""
    return (kind, C) if kind.LINEAR else (kind_named("logistic"), FALLBACK_C)


def kind_named(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{name}"))
