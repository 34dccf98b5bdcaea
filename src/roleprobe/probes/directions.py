"""`directions.safetensors`: each role's directions, in raw residual coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.fits import FoldFits
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.rows import Splits, by_split
from roleprobe.probes.settings import Probing

MEANINGS = {
    "layer": "Layer k is the output of block k, counted from 1, before any final norm, unless "
    "`final_norm` is true: then the last layer is read after it.",
    "probe": "The mean of the folds' probe weights. A state's dot product with it is higher for "
    "a wrong answer. A probe that is not linear has none.",
    "mean_difference": "The mean state of all wrong rows, less that of all right rows.",
}


@dataclass(frozen=True)
class Directions:
    vectors: dict[str, np.ndarray]
    """By `<role>/layer<k>/<kind>`."""
    notes: dict[str, Any]

    def get(self, role: str, layer: int, kind: str = "probe") -> np.ndarray:
        if (name := f"{role}/layer{layer}/{kind}") not in self.vectors:
            roles, layers, kinds = (
                list(dict.fromkeys(part))
                for part in zip(*(n.split("/") for n in self.vectors), strict=True)
            )
            raise UserError(
                f"There is no direction {name}. The roles are {roles}, at {layers}, and `kind` is "
                f"one of {kinds}."
            )
        return self.vectors[name].copy()


def find_directions(
    splits: Splits,
    fits: Mapping[int, Sequence[FoldFits]],
    probing: Probing,
    record: Mapping[str, Any] | None,
) -> Directions:
    vectors = {}
    for layer, folds in fits.items():
        roles, first_draw = next(by_split(splits, folds))
        for role, rows in roles.items():
            sums = np.sum([fit.class_sums[role] for fit in first_draw], 0)
            right, wrong = sums / np.bincount(rows.labels)[:, None]
            vectors[f"{role}/layer{layer}/mean_difference"] = wrong - right
            if kind_named(probing.kind).LINEAR:
                weights = [fit.probes[role].direction for fit in folds]
                vectors[f"{role}/layer{layer}/probe"] = np.mean(weights, 0)
    source = {
        name: (record or {}).get(name)
        for name in ("checkpoint", "identity", "readout", "final_norm")
    }
    narrow = {name: values.astype(np.float32) for name, values in vectors.items()}
    return Directions(narrow, {**source, "meaning": MEANINGS})


def write_directions(directions: Directions, path: Path) -> None:
    write_tensors(path, directions.vectors, directions.notes)


def read_directions(path: Path) -> Directions:
    return Directions(*read_tensors(path))
