"""Every role's labelled rows, in a fixed order and with the fold of each, and `rows.parquet`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from roleprobe.files.hashing import digest
from roleprobe.files.parquet import notes_of, read_parquet, write_parquet

T = TypeVar("T")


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

    def keys(self, *names: str) -> list[tuple]:
        return list(zip(*(self.table[name].to_pylist() for name in names), strict=True))

    @cached_property
    def labels(self) -> np.ndarray:
        return self.column("label")

    @cached_property
    def folds(self) -> np.ndarray:
        return self.column("fold")

    @cached_property
    def units(self) -> np.ndarray:
        return self.column("unit")

    @cached_property
    def _label_counts(self) -> np.ndarray:
        """By question: its numbers of right and of wrong rows, packed into one."""
        return np.bincount(self.units, np.where(self.labels, 2.0**24, 1.0))

    def shares_labels_with(self, other: "Rows") -> bool:
        """Whether each question that both roles hold has as many right and wrong rows in both."""
        size = min(len(self._label_counts), len(other._label_counts))
        ours, theirs = self._label_counts[:size], other._label_counts[:size]
        common = (ours > 0) & (theirs > 0)
        return bool(common.any() and (ours[common] == theirs[common]).all())

    def paired_values(self, other: "Rows", name: str) -> np.ndarray | None:
        """For each row, a column of `other` for the same question and candidate.

        None where a row has no such partner, or its partners' labels are not its own.
        """
        by_candidate = self.has("candidate") and other.has("candidate")
        key = ("question_id", "candidate") if by_candidate else ("question_id",)
        partners: dict[tuple, list[int]] = {}
        for index, found in enumerate(other.keys(*key)):
            partners.setdefault(found, []).append(index)
        column, values = other.column(name), []
        for found, label in zip(self.keys(*key), self.labels, strict=True):
            indices = partners.get(found)
            if not indices or any(other.labels[index] != label for index in indices):
                return None
            values.append(sum(column[index] for index in indices) / len(indices))
        return np.array(values)


Roles = Mapping[str, Rows]
Splits = Sequence[Roles]
"""The same rows for each draw of the folds. Across draws, folds are numbered on from the last."""


def fold_count(roles: Roles) -> int:
    return 1 + max(int(rows.folds.max()) for rows in roles.values())


def question_count(roles: Roles) -> int:
    return 1 + max(int(rows.units.max()) for rows in roles.values())


def questions_hash(roles: Roles) -> str:
    return digest(sorted(set(roles["verifier"].column("question_id"))))


def by_split(splits: Splits, of_folds: Sequence[T]) -> Iterator[tuple[Roles, Sequence[T]]]:
    """Each draw's rows, with its part of a list that runs over all draws' folds."""
    size = len(of_folds) // len(splits)
    for index, roles in enumerate(splits):
        yield roles, of_folds[index * size : (index + 1) * size]


def write_splits(splits: Splits, path: Path, **notes: object) -> None:
    tables = [
        rows.table.append_column("role", pa.repeat(f"{index}/{role}", len(rows)))
        for index, roles in enumerate(splits)
        for role, rows in roles.items()
    ]
    notes |= {"roles": list(splits[0]), "draws": len(splits)}
    write_parquet(pa.concat_tables(tables), path, notes)


def read_splits(path: Path) -> list[dict[str, Rows]]:
    table = read_parquet(path)
    notes = notes_of(table.schema)

    def rows(name: str) -> Rows:
        return Rows(table.filter(pc.equal(table["role"], name)).drop_columns("role"))

    return [
        {role: rows(f"{index}/{role}") for role in notes["roles"]}
        for index in range(notes["draws"])
    ]


def read_roles(path: Path) -> dict[str, Rows]:
    """The first draw."""
    return read_splits(path)[0]
