"""What is kept of one fold's fits, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roleprobe.probes.probe import Probe
from roleprobe.tensors import read_tensors, write_tensors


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


@dataclass
class FoldFits:
    fold: int
    scores: dict[Key, np.ndarray] = field(default_factory=dict)
    """Of the fold's own rows."""
    inner: dict[Key, np.ndarray] = field(default_factory=dict)
    """Of the training rows, by inner cross-validation."""
    noise: dict[Key, float] = field(default_factory=dict)
    """The scores' noise share, where the test labels also train the other folds' probes."""
    strengths: dict[str, float] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    """By role, in raw residual coordinates."""


def write_fits(fits: Sequence[FoldFits], path: Path) -> None:
    tensors: dict[str, np.ndarray] = {}
    notes = []
    for fit in fits:
        tensors |= {f"{fit.fold}/scores/{key}": values for key, values in fit.scores.items()}
        tensors |= {f"{fit.fold}/inner/{key}": values for key, values in fit.inner.items()}
        for role, probe in fit.probes.items():
            tensors |= probe.tensors(f"{fit.fold}/probes/{role}/")
        notes.append(
            {
                "fold": fit.fold,
                "scores": [str(key) for key in fit.scores],
                "inner": [str(key) for key in fit.inner],
                "noise": {str(key): share for key, share in fit.noise.items()},
                "strengths": fit.strengths,
            }
        )
    write_tensors(path, tensors, notes)


def read_fits(paths: Sequence[Path]) -> list[FoldFits]:
    fits = []
    for path in paths:
        tensors, notes = read_tensors(path)
        for note in notes:
            fold = note["fold"]
            scores, inner = (
                {Key.parse(key): tensors[f"{fold}/{part}/{key}"] for key in note[part]}
                for part in ("scores", "inner")
            )
            noise = {Key.parse(key): share for key, share in note["noise"].items()}
            probes = {
                role: Probe.from_tensors(tensors, f"{fold}/probes/{role}/")
                for role in note["strengths"]
            }
            fits.append(FoldFits(fold, scores, inner, noise, note["strengths"], probes))
    return sorted(fits, key=lambda fit: fit.fold)


def read_fits_by_layer(paths: Sequence[Path], layers: Sequence[int]) -> dict[int, list[FoldFits]]:
    """`paths` holds each layer's folds in turn."""
    size = len(paths) // len(layers)
    return {layer: read_fits(paths[i * size : (i + 1) * size]) for i, layer in enumerate(layers)}
