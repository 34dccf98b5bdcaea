"""`directions.safetensors`: each role's directions, in raw residual coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.choice import layers_for
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.kinds import kind_named
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Splits, by_split, questions_hash
from roleprobe.probes.settings import Probing

MEANINGS = {
    "layer": "Layer k is the output of block k, counted from 1, before any final norm, unless "
    "`final_norm` is true: then the last layer is read after it.",
    "probe": "The mean of the folds' probe weights. A state's dot product with it is higher for "
    "a wrong answer. A probe that is not linear has none.",
    "biases": "By the name of a probe: what to add to that dot product, to get its score.",
    "chosen_layers": "By role: the layer that most folds chose for its own probe.",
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

    def probe(self, role: str, layer: int | None = None) -> Probe:
        if "biases" not in self.notes:
            raise UserError(
                "Version 0.2 stored no biases. `roleprobe.Probe(results.direction(role, layer), "
                "layer)` ranks answers alike, and running the study again stores them."
            )
        if not self.notes["biases"]:
            raise UserError(
                "Only linear probes are stored. Set `probe.kind` to `logistic`, or use the monitor."
            )
        if role not in (chosen := self.notes["chosen_layers"]):
            raise UserError(f"There is no role {role!r}. Use one of {list(chosen)}.")
        layer = chosen[role] if layer is None else layer
        return Probe(
            self.get(role, layer),
            layer,
            self.notes["biases"][f"{role}/layer{layer}/probe"],
            model=(self.notes["checkpoint"] or {}).get("id"),
            readout=self.notes["readouts"].get(role),
            final_norm=bool(self.notes["final_norm"]),
            questions=self.notes["questions"],
        )


def find_directions(
    splits: Splits,
    fits: Mapping[int, Sequence[FoldFits]],
    probing: Probing,
    record: Mapping[str, Any] | None,
) -> Directions:
    vectors, biases = {}, {}
    for layer, folds in fits.items():
        roles, first_draw = next(by_split(splits, folds))
        for role, rows in roles.items():
            sums = np.sum([fit.class_sums[role] for fit in first_draw], 0)
            right, wrong = sums / np.bincount(rows.labels)[:, None]
            vectors[f"{role}/layer{layer}/mean_difference"] = wrong - right
            if kind_named(probing.kind).LINEAR:
                name = f"{role}/layer{layer}/probe"
                mean = Probe.average([fit.probes[role] for fit in folds])
                vectors[name], biases[name] = mean.weights, mean.bias
    source = {
        name: (record or {}).get(name)
        for name in ("checkpoint", "identity", "readout", "final_norm")
    }
    narrow = {name: values.astype(np.float32) for name, values in vectors.items()}
    notes = {
        "biases": biases,
        "questions": questions_hash(splits[0]),
        "chosen_layers": {role: layers_for(Key(role, role), fits).layer for role in splits[0]},
        "readouts": _readouts(record) if record else {},
    }
    return Directions(narrow, source | notes | {"meaning": MEANINGS})


def _readouts(record: Mapping[str, Any]) -> dict[str, str]:
    """A role of the ladder has its own."""
    roles = record["role_set"]["roles"]
    return {role["name"]: role.get("readout") or record["readout"] for role in roles}


def write_directions(directions: Directions, path: Path) -> None:
    write_tensors(path, directions.vectors, directions.notes)


def read_directions(path: Path) -> Directions:
    return Directions(*read_tensors(path))
