"""All roles' rows and vectors, in memory or on disk: what the analysis starts from."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from roleprobe.activations.formats import write_layer
from roleprobe.activations.paths import (
    ACTIVATIONS,
    QUESTIONS,
    RECORD,
    answers_path,
    is_of_activations,
    layer_path,
)
from roleprobe.activations.reading import (
    REQUIRED_ROLES,
    find_activations,
    ordered_rows,
    read_activations,
    read_rows,
    require_finite,
)
from roleprobe.activations.record import Record, find_questions, read_record, write_record
from roleprobe.errors import UserError
from roleprobe.files.damage import reading
from roleprobe.files.manifest import MANIFEST, Stamp, read_manifest
from roleprobe.files.ownership import replacing, written_in
from roleprobe.files.parquet import read_parquet, write_parquet
from roleprobe.files.swap import recover
from roleprobe.questions.store import Item, read_items, write_items

log = logging.getLogger(__name__)


class Activations:
    """Each role's labelled rows, and a vector for every row at each layer."""

    roles: list[str]
    layers: list[int]
    record: Record | None
    """The model, prompts and run behind the vectors. None for another program's."""

    def __init__(
        self,
        rows: Mapping[str, Any],
        vectors: Mapping[str, Mapping[int, Any]],
        answers: Mapping[str, pa.Table] | None = None,
        items: Sequence[Item] | None = None,
        record: Record | None = None,
    ) -> None:
        """`rows[role]` is a table, DataFrame or dict of columns with `question_id` and `label`.

        `vectors[role][layer]` has a row for each of its rows, in the same order.
        """
        self.roles = list(dict.fromkeys([*REQUIRED_ROLES, *rows]))
        self.layers = sorted({int(layer) for own in vectors.values() for layer in own})
        self.record, self._answers = record, dict(answers or {})
        self._items = None if items is None else list(items)
        self._rows, self._vectors = {}, {}
        for role in self.roles:
            if role not in rows or not self.layers or set(vectors.get(role, ())) != {*self.layers}:
                raise UserError(
                    f"Rows or vectors of {role} are missing. The roles generator and verifier are "
                    "needed, and every role needs the same layers."
                )
            self._rows[role], order = ordered_rows(f"The rows of {role}", pa.table(rows[role]))
            for layer in self.layers:
                place = f"The vectors of {role} at layer {layer}"
                values = np.asarray(vectors[role][layer], np.float32)
                if values.ndim != 2 or len(values) != len(order):
                    raise UserError(
                        f"{place} have the shape {values.shape}. Give one for each of its "
                        f"{len(order)} rows."
                    )
                require_finite(place, values)
                self._vectors[role, layer] = values[order]

    @staticmethod
    def open(folder: str | Path) -> "Activations":
        """A study's folder, or any with `<role>/layer<k>.parquet`. Vectors are read on demand."""
        return StoredActivations(Path(folder).expanduser())

    @property
    def items(self) -> list[Item] | None:
        """The questions with their distractors, where they are known."""
        return self._items

    def rows(self, role: str) -> pa.Table:
        """The labelled rows, in an order that they alone decide."""
        self._require(role)
        return self._rows[role]

    def layer(self, role: str, layer: int) -> tuple[pa.Table, np.ndarray]:
        """The rows and their vectors."""
        self._require(role, layer)
        return self._rows[role], self._vectors[role, layer]

    def answers(self, role: str) -> pa.Table | None:
        """Every prompt and reply, also those without a label."""
        self._require(role)
        return self._answers.get(role)

    def save(self, folder: str | Path) -> None:
        """Write the files that the workflow writes, in place of the activations that lie there."""
        folder = Path(folder).expanduser()
        has_results = any(name.startswith("tables/") for name in written_in(folder))
        if has_results and not self.lie_in(folder):
            raise UserError(
                f"{folder} holds results that these activations may not match. Write to another "
                "folder, or replace the whole study with `Results.save`."
            )
        with replacing(folder, self.file_names(), is_of_activations) as staged:
            self.write(staged)

    def file_names(self) -> set[str]:
        """Those that would be read as part of these, whether or not each is written."""
        paths = [answers_path(Path(), role) for role in self.roles]
        paths += [layer_path(Path(ACTIVATIONS), *at) for at in product(self.roles, self.layers)]
        return {QUESTIONS, RECORD, *(path.as_posix() for path in paths)}

    def write(self, empty_folder: Path) -> None:
        for role in self.roles:
            for layer in self.layers:
                path = layer_path(empty_folder / ACTIVATIONS, role, layer)
                write_layer(*self.layer(role, layer), path)
            if (answers := self.answers(role)) is not None:
                write_parquet(answers, answers_path(empty_folder, role))
        if self.items is not None:
            write_items(self.items, empty_folder / QUESTIONS)
        if self.record is not None:
            write_record(self.record, empty_folder / RECORD)

    def lie_in(self, study: Path) -> bool:
        """Whether a study's folder holds just these rows and vectors."""
        if not (study / ACTIVATIONS / "generator").is_dir():
            return False
        stored = StoredActivations(study)
        if (set(stored.roles), stored.layers) != (set(self.roles), self.layers):
            return False
        pairs = ((self.layer(*at), stored.layer(*at)) for at in product(self.roles, self.layers))
        return all(a[0].equals(b[0]) and np.array_equal(a[1], b[1]) for a, b in pairs)

    def __repr__(self) -> str:
        return f"Activations(roles={self.roles}, layers={self.layers})"

    def _require(self, role: str, layer: int | None = None) -> None:
        if role not in self.roles:
            raise UserError(f"There is no role {role!r}. Use one of {self.roles}.")
        if layer is not None and layer not in self.layers:
            raise UserError(f"Layer {layer} was not extracted. Use one of {self.layers}.")


class StoredActivations(Activations):
    def __init__(self, folder: Path) -> None:
        recover(folder.parent if folder.name == ACTIVATIONS else folder)
        if folder.name == ACTIVATIONS and (folder.parent / RECORD).exists():
            folder = folder.parent
        is_study = (folder / ACTIVATIONS / "generator").is_dir()
        self.study = folder if is_study else None
        self.folder = folder / ACTIVATIONS if is_study else folder
        self._saved = self._saved_now()
        has_record = is_study and (not self._saved or (folder / RECORD).exists())
        with reading(folder / RECORD):
            self.record = read_record(folder) if has_record else None
            files = self._own_files()
        self.roles, self.layers = find_activations(self.folder, files)
        if self.record:
            self.roles.sort(key=self.record["roles"].index)

    @cached_property
    def items(self) -> list[Item] | None:
        path = find_questions(self.study) if self.study else None
        return read_items(path) if path else None

    def rows(self, role: str) -> pa.Table:
        self._require(role)
        return read_rows(layer_path(self.folder, role, self.layers[0]))

    def layer(self, role: str, layer: int) -> tuple[pa.Table, np.ndarray]:
        self._require(role, layer)
        return read_activations(layer_path(self.folder, role, layer))

    def answers(self, role: str) -> pa.Table | None:
        self._require(role)
        path = answers_path(self.study, role) if self.study else None
        return read_parquet(path) if path and path.exists() else None

    def _require(self, role: str, layer: int | None = None) -> None:
        super()._require(role, layer)
        if self._saved and self._saved != self._saved_now():
            raise UserError(
                f"{self.folder} holds other activations than were opened. Open it again."
            )

    def _saved_now(self) -> dict[Path, Stamp]:
        """The layers' files, if `save` wrote them."""
        study, start = self.folder.parent, f"{self.folder.name}/"
        listed = read_manifest(study / MANIFEST).files
        return {study / name: stamp for name, stamp in listed.items() if name.startswith(start)}

    def _own_files(self) -> set[Path] | None:
        """Others are the user's, or were left by a role or layer that a config has dropped."""
        files = set(self._saved)
        if self.record:
            places = product(self.record["roles"], self.record["layers"])
            files = {layer_path(self.folder, *at) for at in places}
        if files and (others := sorted(set(self.folder.glob("*/layer*.parquet")) - files)):
            log.warning(
                "%d files are not of this run, and are left out: %s", len(others), others[0]
            )
        return files or None
