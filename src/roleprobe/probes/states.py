"""Where the probes get their vectors, checked against the rows that the folds were drawn for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from roleprobe.activations.paths import layer_path
from roleprobe.activations.reading import read_activations
from roleprobe.errors import UserError
from roleprobe.probes.rows import Roles


@dataclass(frozen=True)
class States:
    read: Callable[[str, int], tuple[pa.Table, np.ndarray]]
    """From a role and a layer to their rows and vectors."""
    folder: Path = Path()
    """For messages."""

    @classmethod
    def in_folder(cls, folder: Path) -> "States":
        return cls(lambda role, layer: read_activations(layer_path(folder, role, layer)), folder)

    def at(self, layer: int, roles: Roles) -> dict[str, np.ndarray]:
        """Each role's vectors, in the order of its rows."""
        vectors = {}
        for role, rows in roles.items():
            found, vectors[role] = self.read(role, layer)
            for name in ("question_id", "candidate", "label"):
                if not found[name].equals(rows.table[name]):
                    raise UserError(
                        f"{layer_path(self.folder, role, layer)} differs from the other layers of "
                        f"{role} in `{name}`. Every layer needs the same rows. If roleprobe wrote "
                        "it, run with `--forcerun extract`."
                    )
        widths = {role: values.shape[1] for role, values in vectors.items()}
        if len(set(widths.values())) > 1:
            raise UserError(
                f"{self.folder}, layer {layer}: the vectors differ in length, {widths}. "
                "Use one model."
            )
        return vectors


def read_layer(folder: Path, roles: Roles, layer: int) -> dict[str, np.ndarray]:
    return States.in_folder(folder).at(layer, roles)
