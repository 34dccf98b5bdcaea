"""Probe kinds. Each module here is one, under its own name, and follows `Kind`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    import numpy as np

    from roleprobe.probes.probe import Probe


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


def kind_named(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{name}"))
