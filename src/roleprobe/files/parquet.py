"""Parquet files that carry their format version and their checksums."""

import json
import os
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.damage import reading

FORMAT_VERSION = 1
METADATA_KEY = b"roleprobe"
# Parquet's own checksums leave out the pages' headers and the footer. The seal holds a CRC-32 of
# all before it and one of all after it. It lies before the footer, where other readers never look,
# so a program that rewrites the file drops it.
SEAL, SEAL_MARK = struct.Struct("<8sII"), b"rp-crc32"
ENDING = struct.Struct("<I4s")
BLOCK = 2**20


def stamped(schema: pa.Schema, notes: Mapping[str, Any]) -> pa.Schema:
    return schema.with_metadata(
        {METADATA_KEY: json.dumps({**notes, "format_version": FORMAT_VERSION})}
    )


def notes_of(schema: pa.Schema) -> dict[str, Any]:
    """What roleprobe recorded in a file. Empty for another program's."""
    return json.loads((schema.metadata or {}).get(METADATA_KEY, "{}"))


@contextmanager
def parquet_writer(path: Path, schema: pa.Schema, **options: Any) -> Iterator[pq.ParquetWriter]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(
        path, schema, compression="zstd", write_page_checksum=True, **options
    ) as writer:
        yield writer
    with path.open("r+b") as file:
        start, footer = _footer(file)
        seal = SEAL.pack(SEAL_MARK, _checksum(file, start), zlib.crc32(footer))
        file.seek(start)
        file.write(seal + footer)


def write_parquet(table: pa.Table, path: Path, notes: Mapping[str, Any] | None = None) -> None:
    schema = stamped(table.schema, notes or {})
    with atomic(path) as partial, parquet_writer(partial, schema) as writer:
        writer.write_table(table)


def open_parquet(path: Path) -> pq.ParquetFile:
    """For the schema and the notes, at the cost of the footer alone."""
    with reading(path, pa.ArrowException):
        return _checked(path, whole=False)


@contextmanager
def reading_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    """For the values. Damage that shows within the block is reported too."""
    with reading(path, pa.ArrowException), _checked(path, whole=True) as file:
        yield file


def read_parquet(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    with reading_parquet(path) as file:
        return file.read(columns, use_threads=False)


def _checked(path: Path, whole: bool) -> pq.ParquetFile:
    with path.open("rb") as raw:
        start, footer = _footer(raw)
        raw.seek(end := max(start - SEAL.size, 0))
        mark, before, after = SEAL.unpack(raw.read(SEAL.size).ljust(SEAL.size))
        if mark == SEAL_MARK and (
            zlib.crc32(footer) != after or (whole and _checksum(raw, end) != before)
        ):
            raise ValueError("its checksum does not match")
    file = pq.ParquetFile(path, page_checksum_verification=True)
    version = notes_of(file.schema_arrow).get("format_version", FORMAT_VERSION)
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}. Upgrade roleprobe to read it.")
    return file


def _footer(file: BinaryIO) -> tuple[int, bytes]:
    """Where it starts, and all from there."""
    end = file.seek(max(file.seek(0, os.SEEK_END) - ENDING.size, 0))
    length, magic = ENDING.unpack(file.read().ljust(ENDING.size))
    if magic != b"PAR1" or length > end:
        raise ValueError("it is cut short, or no Parquet file")
    return file.seek(end - length), file.read()


def _checksum(file: BinaryIO, end: int) -> int:
    checksum = file.seek(0)
    for start in range(0, end, BLOCK):
        checksum = zlib.crc32(file.read(min(BLOCK, end - start)), checksum)
    return checksum
