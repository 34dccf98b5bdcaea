"""Reads and checks activation files, whoever wrote them."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.errors import UserError
from roleprobe.files.parquet import notes_of, open_parquet, reading_parquet
from roleprobe.settings import NAME_PATTERN

REQUIRED_ROLES = ("generator", "verifier")
LAYER_FILE = re.compile(r"layer(0|[1-9]\d*)\.parquet")


def find_activations(
    folder: Path, only: Collection[Path] | None = None
) -> tuple[list[str], list[int]]:
    """The roles and layers of `folder/<role>/layer<k>.parquet`, or of those among `only`."""
    layers: dict[str, set[int]] = {role: set() for role in REQUIRED_ROLES}
    sources = {}
    for path in sorted(folder.glob("*/layer*.parquet")):
        if only is not None and path not in only:
            continue
        name = LAYER_FILE.fullmatch(path.name)
        if not name or not re.fullmatch(NAME_PATTERN, path.parent.name):
            raise UserError(f"Rename {path} to the form <role>/layer<k>.parquet, as in layer8.")
        layers.setdefault(path.parent.name, set()).add(int(name[1]))
        sources[str(notes_of(open_parquet(path).schema_arrow))] = path
    every = set().union(*layers.values())
    for role, found in layers.items():
        if not found or found != every:
            missing = folder / role / f"layer{min(every - found, default='<k>')}.parquet"
            raise UserError(
                f"{missing} is missing. The roles generator and verifier are needed, and every "
                "role needs the same layers."
            )
    if len(sources) > 1:
        first, second, *_ = sources.values()
        raise UserError(f"{first} and {second} come from different runs. Remove the stale files.")
    return list(layers), sorted(every)


def read_rows(path: Path) -> pa.Table:
    """The labelled rows of an answers or activations file, in an order that they alone decide."""
    with reading_parquet(path) as file:
        return _sorted_rows(path, file)[0]


def read_activations(path: Path) -> tuple[pa.Table, np.ndarray]:
    """The rows, as `read_rows` gives them, and their vectors."""
    with reading_parquet(path) as file:
        rows, order = _sorted_rows(path, file)
        return rows, _vectors(path, file)[order]


def _vectors(path: Path, file: pq.ParquetFile) -> np.ndarray:
    _require(path, file.schema_arrow, "activation")
    kind = file.schema_arrow.field("activation").type
    values = getattr(kind, "value_type", pa.null())
    is_list = pa.types.is_nested(kind)
    if not is_list or not (pa.types.is_floating(values) or pa.types.is_integer(values)):
        raise UserError(f"{path}: `activation` is {kind}. Store a list of floats in each row.")
    vectors, start = None, 0
    for batch in file.iter_batches(256, columns=["activation"], use_threads=False):
        column = batch.column(0)
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        if vectors is None:
            vectors = np.empty((file.metadata.num_rows, lengths[0]), np.float32)
        _refuse(
            path,
            (lengths != vectors.shape[1]) | (lengths == 0),
            start,
            "is empty or of another length",
        )
        block = vectors[start : start + len(column)]
        block[:] = column.flatten().to_numpy(zero_copy_only=False).reshape(block.shape)
        require_finite(path, block, start)
        start += len(column)
    if vectors is None:
        raise UserError(f"{path} has no rows. Write it again.")
    if start != len(vectors):
        raise ValueError("some of its vectors are missing")
    return vectors


def _sorted_rows(path: Path, file: pq.ParquetFile) -> tuple[pa.Table, np.ndarray]:
    names = file.schema_arrow.names
    for name in ("question_id", "label"):
        _require(path, file.schema_arrow, name)
    found = file.read([name for name in ROW_COLUMNS.names if name in names], use_threads=False)
    # Only an answers file may hold replies that could not be graded.
    return ordered_rows(path, found, may_lack_labels="activation" not in names)


def ordered_rows(
    path: Path | str, found: pa.Table, may_lack_labels: bool = False
) -> tuple[pa.Table, np.ndarray]:
    """The labelled rows, checked and sorted, and where each stood. `path` is for messages."""
    names = found.column_names
    for name in ("question_id", "label"):
        _require(path, found.schema, name)
    columns = {}
    for field in ROW_COLUMNS:
        column = found[field.name] if field.name in names else pa.nulls(len(found))
        try:
            columns[field.name] = column.cast(field.type)
        except pa.ArrowException as error:
            cure = "Use 1 for wrong, 0 for right" if field.name == "label" else "Correct it"
            raise UserError(
                f"{path}: the column `{field.name}` cannot be read as {field.type} "
                f"({error}). {cure}."
            ) from None
    rows = pa.table(columns)
    labels = rows["label"].fill_null(-1).to_numpy()
    usable = np.isin(labels, (0, 1))
    unlabelled = (labels == -1) & may_lack_labels
    _refuse(path, ~(usable | unlabelled), 0, "is not 1 (wrong) or 0 (right)", "label")
    _refuse(path, rows["question_id"].is_null().to_numpy(), 0, "is missing", "question_id")
    for field in ROW_COLUMNS:
        if pa.types.is_floating(field.type):
            finite = pc.is_finite(rows[field.name]).fill_null(True).to_numpy()
            _refuse(path, usable & ~finite, 0, "is NaN or infinite", field.name)
    order = pc.sort_indices(rows, [(name, "ascending") for name in rows.column_names]).to_numpy()
    order = order[usable[order]]
    return rows.take(order), order


def require_finite(path: Path | str, vectors: np.ndarray, start: int = 0) -> None:
    _refuse(path, ~np.isfinite(vectors).all(axis=1), start, "holds NaN or infinity")


def _require(path: Path | str, schema: pa.Schema, column: str) -> None:
    if column not in schema.names:
        raise UserError(f"{path} has no column `{column}`, only {schema.names}. Add or rename it.")


def _refuse(
    path: Path | str, bad: np.ndarray | np.bool, start: int, fault: str, column: str = "activation"
) -> None:
    if bad.any():
        row = start + int(bad.argmax()) + 1
        raise UserError(f"{path}, row {row}: `{column}` {fault}. Correct or remove that row.")
