"""What is kept of one fold's fits, and its file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.probe import Probe


class Key(NamedTuple):
    """Names a series of scores."""

    train: str
    test: str
    control: str = ""
    """Empty for the study's own probes."""

    def __str__(self) -> str:
        return "|".join(self)

    @classmethod
    def parse(cls, text: str) -> "Key":
        return cls(*text.split("|"))


CEILING = Key("generator", "generator")
TRANSFER = Key("verifier", "generator")
REVERSE = Key("generator", "verifier")
WITHIN_VERIFIER = Key("verifier", "verifier")
# The parts of `FoldFits` that hold arrays, and how their keys are read back.
ARRAY_PARTS: dict[str, Callable[[str], object]] = {
    "scores": Key.parse,
    "inner": Key.parse,
    "class_sums": str,
}
NUMBER_PARTS = ("merit", "layers", "noise", "passes")


@dataclass
class FoldFits:
    fold: int
    scores: dict[Key, np.ndarray] = field(default_factory=dict)
    """Of the fold's own rows."""
    inner: dict[Key, np.ndarray] = field(default_factory=dict)
    """Of the training rows, by inner cross-validation."""
    merit: dict[Key, float] = field(default_factory=dict)
    """The AUC of those, which chooses the fold's layer."""
    layers: dict[Key, int] = field(default_factory=dict)
    """Of the controls that are fitted at one layer only."""
    noise: dict[Key, float] = field(default_factory=dict)
    """The scores' noise share, where the test labels also train the other folds' probes."""
    passes: dict[Key, float] = field(default_factory=dict)
    """The further forward passes that a rival's measure takes, for each question."""
    strengths: dict[str, float] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    """By role, in raw residual coordinates."""
    class_sums: dict[str, np.ndarray] = field(default_factory=dict)
    """By role: the sum of the fold's own right rows' vectors, and of its wrong rows'."""
    permuted_pairs: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))
    """Transfer's wins and pairs, for each probe that was fitted on permuted labels."""

    def notes(self) -> dict[str, Any]:
        """All that the findings need besides the scores, as JSON."""
        keyed = {part: {str(k): v for k, v in getattr(self, part).items()} for part in NUMBER_PARTS}
        plain = {"fold": self.fold, "strengths": self.strengths}
        return plain | keyed | {"permuted_pairs": self.permuted_pairs.tolist()}

    @classmethod
    def from_notes(cls, notes: Mapping[str, Any]) -> "FoldFits":
        keyed: dict[str, Any] = {
            part: {Key.parse(k): v for k, v in notes[part].items()} for part in NUMBER_PARTS
        }
        pairs = np.array(notes["permuted_pairs"])
        return cls(notes["fold"], strengths=notes["strengths"], permuted_pairs=pairs, **keyed)


LayerFits = Mapping[int, Sequence[FoldFits]]
"""By layer, then by fold."""


def write_fits(fits: Sequence[FoldFits], path: Path) -> None:
    tensors: dict[str, np.ndarray] = {}
    notes = []
    for index, fit in enumerate(fits):
        for part in ARRAY_PARTS:
            tensors |= {f"{index}/{part}/{key}": v for key, v in getattr(fit, part).items()}
        for role, probe in fit.probes.items():
            tensors |= probe.tensors(f"{index}/probes/{role}/")
        names = {part: [str(key) for key in getattr(fit, part)] for part in ARRAY_PARTS}
        notes.append(fit.notes() | names)
    write_tensors(path, tensors, notes)


def read_fits(path: Path) -> list[FoldFits]:
    tensors, notes = read_tensors(path)
    fits = []
    for index, note in enumerate(notes):
        fit = FoldFits.from_notes(note)
        for part, parse in ARRAY_PARTS.items():
            setattr(fit, part, {parse(key): tensors[f"{index}/{part}/{key}"] for key in note[part]})
        fit.probes = {r: Probe.from_tensors(tensors, f"{index}/probes/{r}/") for r in fit.strengths}
        fits.append(fit)
    return fits


def write_fit(fit: FoldFits, path: Path) -> None:
    write_fits([fit], path)


def read_fit(path: Path) -> FoldFits:
    return read_fits(path)[0]
