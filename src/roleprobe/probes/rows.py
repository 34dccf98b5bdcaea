"""`rows.parquet`: every role's labelled rows, in a fixed order, with the fold of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.activations.paths import layer_path
from roleprobe.activations.reading import read_activations
from roleprobe.errors import UserError
from roleprobe.parquet import notes_of, read_parquet, write_parquet


@dataclass(frozen=True)
class Rows:
    """One role's rows. `unit` numbers the distinct questions, across all roles."""

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    def has(self, *names: str) -> bool:
        return all(self.table[name].null_count == 0 for name in names)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.column("label")

    @cached_property
    def folds(self) -> np.ndarray:
        return self.column("fold")

    @cached_property
    def units(self) -> np.ndarray:
        return self.column("unit")

    def shares_labels_with(self, other: "Rows") -> bool:
        return np.array_equal(self.units, other.units) and np.array_equal(self.labels, other.labels)


Roles = Mapping[str, Rows]


def fold_count(roles: Roles) -> int:
    return 1 + max(int(rows.folds.max()) for rows in roles.values())


def question_count(roles: Roles) -> int:
    return 1 + max(int(rows.units.max()) for rows in roles.values())


def write_roles(roles: Roles, path: Path) -> None:
    tables = [
        rows.table.append_column("role", pa.repeat(role, len(rows))) for role, rows in roles.items()
    ]
    write_parquet(pa.concat_tables(tables), path, {"roles": list(roles)})


def read_roles(path: Path) -> dict[str, Rows]:
    table = read_parquet(path)
    return {
        role: Rows(table.filter(pc.equal(table["role"], role)).drop_columns("role"))
        for role in notes_of(table.schema)["roles"]
    }


def read_layer(folder: Path, roles: Roles, layer: int) -> dict[str, np.ndarray]:
    """Each role's vectors at one layer, in the order of its rows."""
    vectors = {}
    for role, rows in roles.items():
        path = layer_path(folder, role, layer)
        found, vectors[role] = read_activations(path)
        for name in ("question_id", "candidate", "label"):
            if not found[name].equals(rows.table[name].cast(ROW_COLUMNS.field(name).type)):
                raise UserError(
                    f"{path} differs from the other layers of {role} in `{name}`. Every layer "
                    "needs the same rows. If roleprobe wrote it, run with `--forcerun extract`."
                )
    widths = {role: values.shape[1] for role, values in vectors.items()}
    if len(set(widths.values())) > 1:
        raise UserError(
            f"{folder}, layer {layer}: the vectors differ in length, {widths}. Use one model."
        )
    return vectors
