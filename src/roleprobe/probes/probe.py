"""`roleprobe.Probe`: a fitted probe, the study's or the user's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.files.tensors import write_tensors
from roleprobe.probes.foreign import as_array, linear_map, read_probe_file

NOTES = ("layer", "model", "readout", "final_norm", "questions")


@dataclass(frozen=True, eq=False, init=False)
class Probe:
    """`states @ weights + bias`, where a higher score means wrong."""

    weights: np.ndarray = field(repr=False)
    layer: int | None
    """It reads the output of this block, counted from 1."""
    bias: float
    model: str | None
    readout: str | None
    final_norm: bool
    questions: str | None = field(repr=False)
    """A hash of those that trained it, if a study did."""
    hidden: tuple[np.ndarray, np.ndarray] | None = field(repr=False)
    """A perceptron's first weights and biases. `weights` then read their ReLU."""

    def __init__(
        self,
        weights: Any,
        layer: int | None = None,
        bias: Any = 0.0,
        *,
        model: str | None = None,
        readout: str | None = None,
        final_norm: bool = False,
        questions: str | None = None,
        hidden: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """`weights` is an array, a tensor, or a fitted linear model of scikit-learn.

        That may follow a scaler and PCA, in a pipeline or a list.
        """
        if layer is not None and not (isinstance(layer, Integral) and layer >= 0):
            raise UserError(f"A probe's `layer` is a block's number, from 1, and not {layer!r}.")
        weights, bias = linear_map(weights, bias)
        weights.flags.writeable = False
        vars(self).update(weights=weights, bias=bias, hidden=hidden)
        vars(self).update(layer=None if layer is None else int(layer))
        vars(self).update(model=model, readout=readout, final_norm=final_norm, questions=questions)

    @classmethod
    def open(cls, path: str | os.PathLike[str], layer: int | None = None) -> "Probe":
        """From a `.safetensors` or `.npy` file. One that `save` wrote knows its layer."""
        tensors, notes = read_probe_file(path := Path(path).expanduser())
        notes = {name: notes[name] for name in NOTES if notes.get(name) is not None}
        if layer is not None and notes.setdefault("layer", layer) != layer:
            raise UserError(
                f"{path} is a probe of layer {notes['layer']}, not {layer}. Leave `layer` out."
            )
        try:
            return cls.from_tensors(tensors, **notes)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        if (path := Path(path).expanduser()).suffix != ".safetensors":
            raise UserError(f"Name the probe's file {path.with_suffix('.safetensors')}.")
        write_tensors(path, self.tensors(), {name: getattr(self, name) for name in NOTES})

    def __call__(self, states: Any) -> np.ndarray:
        """A score for each state, along the last axis of an array or a tensor."""
        if (states := as_array(states)).shape[-1:] != (self.width,):
            raise UserError(
                f"The probe reads states of {self.width} numbers, and these have the shape "
                f"{states.shape}. Use the model that it was fitted on."
            )
        return self.score(states)

    @property
    def width(self) -> int:
        return len(self.hidden[0] if self.hidden else self.weights)

    def score(self, inputs: np.ndarray) -> np.ndarray:
        if self.hidden:
            inputs = np.maximum(inputs @ self.hidden[0] + self.hidden[1], 0)
        return inputs @ self.weights + self.bias

    @classmethod
    def average(cls, probes: Sequence["Probe"]) -> "Probe":
        """One probe whose score is the mean of theirs."""
        weights, bias = [probe.weights for probe in probes], np.mean([p.bias for p in probes])
        if not (hidden := [probe.hidden for probe in probes if probe.hidden]):
            return cls(np.mean(weights, 0), bias=bias)
        first, offsets = map(np.hstack, zip(*hidden, strict=True))
        return cls(np.hstack(weights) / len(probes), bias=bias, hidden=(first, offsets))

    def after(self, mean: np.ndarray, projection: np.ndarray) -> "Probe":
        """The same probe, for inputs that have yet to be centred and projected."""
        first = projection @ (self.hidden[0] if self.hidden else self.weights)
        if not self.hidden:
            return Probe(first, bias=self.bias - mean @ first)
        return Probe(self.weights, bias=self.bias, hidden=(first, self.hidden[1] - mean @ first))

    def tensors(self, prefix: str = "") -> dict[str, np.ndarray]:
        maps = [*filter(None, [self.hidden]), (self.weights[:, None], np.array([self.bias]))]
        named = {f"{prefix}weight{i}": weights for i, (weights, _) in enumerate(maps)}
        return named | {f"{prefix}bias{i}": biases for i, (_, biases) in enumerate(maps)}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Any], prefix: str = "", **notes: Any) -> "Probe":
        first = tensors[f"{prefix}weight0"], tensors[f"{prefix}bias0"]
        if f"{prefix}weight1" not in tensors:
            return cls(first[0], bias=first[1], **notes)
        weights, bias = tensors[f"{prefix}weight1"], tensors[f"{prefix}bias1"]
        return cls(weights, bias=bias, hidden=first, **notes)
