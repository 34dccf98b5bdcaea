"""A fitted probe of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Probe:
    """One affine map, or two with a ReLU between them. Higher means wrong."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @classmethod
    def linear(cls, direction: np.ndarray, bias: float) -> "Probe":
        return cls((direction[:, None],), (np.array([bias]),))

    @classmethod
    def average(cls, probes: Sequence["Probe"]) -> "Probe":
        """One probe whose score is the mean of theirs."""
        weights = list(zip(*(probe.weights for probe in probes), strict=True))
        biases = list(zip(*(probe.biases for probe in probes), strict=True))
        if len(weights) == 1:
            return cls((np.mean(weights[0], 0),), (np.mean(biases[0], 0),))
        (hidden, last), (hidden_bias, last_bias) = weights, biases
        return cls(
            (np.hstack(hidden), np.vstack(last) / len(probes)),
            (np.concatenate(hidden_bias), np.mean(last_bias, 0)),
        )

    @property
    def direction(self) -> np.ndarray:
        return self.weights[0][:, 0]

    def score(self, inputs: np.ndarray) -> np.ndarray:
        values = inputs @ self.weights[0] + self.biases[0]
        for weights, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0) @ weights + bias
        return values[:, 0]

    def after(self, mean: np.ndarray, projection: np.ndarray) -> "Probe":
        """The same probe, for inputs that have yet to be centred and projected."""
        first = projection @ self.weights[0]
        return Probe((first, *self.weights[1:]), (self.biases[0] - mean @ first, *self.biases[1:]))

    def tensors(self, prefix: str = "") -> dict[str, np.ndarray]:
        named = {f"{prefix}weight{i}": values for i, values in enumerate(self.weights)}
        return named | {f"{prefix}bias{i}": values for i, values in enumerate(self.biases)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], prefix: str = "") -> "Probe":
        depth = range(sum(name.startswith(f"{prefix}weight") for name in tensors))
        return cls(
            tuple(tensors[f"{prefix}weight{i}"] for i in depth),
            tuple(tensors[f"{prefix}bias{i}"] for i in depth),
        )
