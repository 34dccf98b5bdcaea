"""Parquet files that carry their format version."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic

FORMAT_VERSION = 1
METADATA_KEY = b"roleprobe"


def stamped(schema: pa.Schema, notes: Mapping[str, Any]) -> pa.Schema:
    return schema.with_metadata(
        {METADATA_KEY: json.dumps({**notes, "format_version": FORMAT_VERSION})}
    )


def notes_of(schema: pa.Schema) -> dict[str, Any]:
    """What roleprobe recorded in a file. Empty for another program's."""
    return json.loads((schema.metadata or {}).get(METADATA_KEY, "{}"))


def write_parquet(table: pa.Table, path: Path, notes: Mapping[str, Any] | None = None) -> None:
    metadata = stamped(table.schema, notes or {}).metadata
    with atomic(path) as partial:
        pq.write_table(table.replace_schema_metadata(metadata), partial, compression="zstd")


def open_parquet(path: Path) -> pq.ParquetFile:
    try:
        file = pq.ParquetFile(path)
    except (pa.ArrowException, OSError) as error:
        raise UserError(
            f"{path} is not a readable Parquet file ({error}). Write it again."
        ) from None
    version = notes_of(file.schema_arrow).get("format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}. Upgrade roleprobe to read it.")
    return file


def read_parquet(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    return open_parquet(path).read(columns, use_threads=False)
