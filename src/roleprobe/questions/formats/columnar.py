"""Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Row, Table, check_length, check_size, check_width


def read_parquet(data: bytes, name: str) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        columns = file.schema_arrow.names
        check_width(len(columns), name)
        check_length(file.metadata.num_rows, name)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), name)
        records, size = [], 0
        for batch in file.iter_batches(batch_size=512, use_threads=False):
            # A dictionary-encoded column can unpack to far more than the metadata says.
            size += batch.nbytes
            check_size(size, name)
            records += _shortest_floats(batch).to_pylist()
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"{name} is not a readable Parquet file ({error}). Copy or export it again."
        ) from None
    return Table(name, columns, [Row(*pair) for pair in enumerate(records, 1)])


def _shortest_floats(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Python would widen a float32 1.1 to 1.100000023841858."""
    as_text = {pa.float32(): pa.string(), pa.list_(pa.float32()): pa.list_(pa.string())}
    arrays = [a.cast(as_text[a.type]) if a.type in as_text else a for a in batch.columns]
    return pa.RecordBatch.from_arrays(arrays, names=batch.schema.names)
