"""`answers/<role>.parquet` and `activations/<role>/layer<k>.parquet`: their columns and writers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from roleprobe.activations.paths import answers_path, layer_path
from roleprobe.cores import CORES
from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.parquet import notes_of, open_parquet, parquet_writer, reading_parquet, stamped

ANSWERS = pa.schema(
    {
        "question_id": pa.string(),
        "candidate": pa.string(),
        "prompt": pa.string(),
        "label": pa.int8(),
        "answer": pa.string(),
        "status": pa.string(),
        "reply": pa.string(),
        "reasoning": pa.string(),
        "group": pa.string(),
        "subject": pa.string(),
        "options": pa.int32(),
        "probabilities": pa.list_(pa.float64()),
        "valid_probability": pa.float64(),
        "greedy_token": pa.string(),
        "top_tokens": pa.list_(pa.string()),
        "top_token_probabilities": pa.list_(pa.float64()),
        "top_probability": pa.float64(),
        "margin": pa.float64(),
        "entropy": pa.float64(),
        "wrong_probability": pa.float64(),
        "prompt_length": pa.int32(),
        "token_ids": pa.list_(pa.int32()),
        "answer_token_ids": pa.list_(pa.int32()),
        "read_at": pa.int32(),
        "sampled_answers": pa.list_(pa.string()),
    }
)
# What identifies and describes a row. Another program's files need only `question_id` and `label`.
ROW_COLUMNS = pa.schema(
    ANSWERS.field(name)
    for name in (
        *("question_id", "candidate", "label", "group", "subject", "answer", "options"),
        *("valid_probability", "top_probability", "margin", "entropy", "wrong_probability"),
        "prompt_length",
    )
)
ROWS_PER_GROUP = 256
MOST_WRITERS = 8


class RoleWriter(ExitStack):
    """Streams one role's answers, and its activations for each readout and layer, to `folder`."""

    def __init__(
        self,
        folder: Path,
        role: str,
        readouts: Sequence[str],
        layers: Sequence[int],
        width: int,
        notes: Mapping[str, Any],
    ) -> None:
        super().__init__()
        self._width = width
        self._rows: list[tuple[dict[str, Any], dict[str, np.ndarray]]] = []
        schema = ROW_COLUMNS.append(pa.field("activation", pa.list_(pa.float32(), width)))
        self._answers = self._open(answers_path(folder, role), stamped(ANSWERS, notes))
        self._activations = {
            (readout, index): self._open(
                layer_path(folder / readout, role, layer),
                stamped(schema, {**notes, "readout": readout}),
            )
            for readout in readouts
            for index, layer in enumerate(layers)
        }
        self._pool = self.enter_context(ThreadPoolExecutor(min(CORES, MOST_WRITERS)))
        self._writing: list[Future] = []
        self.callback(self._wait)
        self.callback(self._flush)

    def add(self, columns: dict[str, Any], states: dict[str, np.ndarray]) -> None:
        self._rows.append((columns, states))
        if len(self._rows) >= ROWS_PER_GROUP:
            self._flush()

    def _open(self, path: Path, schema: pa.Schema) -> pq.ParquetWriter:
        return self.enter_context(_writer(path, schema))

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        self._answers.write_table(pa.Table.from_pylist([row[0] for row in rows], ANSWERS))
        labelled = [row for row in rows if row[0]["label"] is not None]
        table = pa.Table.from_pylist([row[0] for row in labelled], ROW_COLUMNS)
        self._wait()
        for (readout, index), writer in self._activations.items() if labelled else ():
            values = np.concatenate([states[readout][index] for _, states in labelled])
            vectors = pa.FixedSizeListArray.from_arrays(values, self._width)
            # The model goes on while these are compressed.
            group = table.append_column("activation", vectors)
            self._writing.append(self._pool.submit(writer.write_table, group))

    def _wait(self) -> None:
        while self._writing:
            self._writing.pop().result()


def write_layer(rows: pa.Table, vectors: np.ndarray, path: Path) -> None:
    column = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
    table = rows.append_column("activation", column)
    with _writer(path, stamped(table.schema, {})) as writer:
        writer.write_table(table, ROWS_PER_GROUP)


def join_parts(
    folders: list[Path], file: Path, out: Path, change: Callable[[pa.Table], pa.Table] | None = None
) -> None:
    """One file from those in the extraction jobs' folders, with a `change` to each row group."""
    parts = [folder / file for folder in folders]
    schemas = [open_parquet(part).schema_arrow for part in parts]
    if len({str(notes_of(schema)) for schema in schemas}) > 1:
        raise UserError(
            f"The extraction jobs behind {out} ran with different data types. "
            "Set the model's `dtype`, so that a CPU and a GPU use the same one."
        )
    with atomic(out) as partial, _writer(partial, schemas[0]) as writer:
        for part in parts:
            for group in _row_groups(part):
                writer.write_table(change(group) if change else group)


def _row_groups(path: Path) -> Iterator[pa.Table]:
    with reading_parquet(path) as file:
        yield from map(file.read_row_group, range(file.num_row_groups))


def _writer(path: Path, schema: pa.Schema) -> AbstractContextManager[pq.ParquetWriter]:
    # With the floats' bytes sorted by their place, the exponents compress and the rest is skipped.
    split = ["activation.list.element"]
    return parquet_writer(path, schema, use_dictionary=False, use_byte_stream_split=split)
