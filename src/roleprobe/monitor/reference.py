"""`reference.safetensors`: what a monitor remembers of the rows that it was made from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np

from roleprobe.files.hashing import draw
from roleprobe.monitor.familiarity import Familiar

_no_marks = partial(np.zeros, 0, np.uint64)


@dataclass(frozen=True)
class Witness:
    """A made-up prompt. Another model gives another state for the same tokens."""

    prompt: np.ndarray
    state: np.ndarray
    answer: np.ndarray = field(default_factory=partial(np.zeros, 0, np.int32))
    """Only in format 2, whose witness is one of the study's rows."""


@dataclass(frozen=True)
class Reference:
    """A monitor of format 1 has an empty one."""

    familiar: Familiar | None = None
    witness: Witness | None = None
    fitted: np.ndarray = field(default_factory=_no_marks)
    """Marks of the questions that fitted the probe."""
    calibrated: np.ndarray = field(default_factory=_no_marks)
    """Marks of the other questions that set the calibration or the threshold."""

    def tensors(self, prefix: str = "") -> dict[str, np.ndarray]:
        named = {"fitted": self.fitted, "calibrated": self.calibrated}
        for part in filter(None, (self.familiar, self.witness)):
            named |= vars(part)
        return {prefix + name: value for name, value in named.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, np.ndarray], prefix: str = "") -> "Reference":
        def part(kind: Any) -> Any:
            names = [prefix + known.name for known in fields(kind)]
            return kind(*map(tensors.get, names)) if names[0] in tensors else None

        marks = (tensors.get(prefix + name, _no_marks()) for name in ("fitted", "calibrated"))
        return cls(part(Familiar), part(Witness), *marks)


def marks_of(groups: Iterable[str]) -> np.ndarray:
    """A number for each question, from which its text cannot be read."""
    return np.array([draw(group) for group in groups], np.uint64)
