"""The cache's files: immutable shards of key-value pairs, each named by its own checksum."""

import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.hashing import file_digest

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
SUFFIX = ".safetensors"
SHARD_NAME = r"[0-9a-f]{64}\.safetensors"
KEY_BYTES = 16
FLUSH_SECONDS = 15.0
# From 32 MB on, glibc maps fresh pages for each shard, which takes longer than hashing it.
FLUSH_BYTES = 16 * 2**20


def shards_in(folder: Path) -> set[Path]:
    """Other files there are the user's."""
    return {path for path in folder.glob(f"*{SUFFIX}") if re.fullmatch(SHARD_NAME, path.name)}


class Shards:
    """A shard is never changed once written, so any number of runs may share a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._places: dict[bytes, list[tuple[Path, int, int]]] = {}
        self._known: set[Path] = set()
        self._intact: dict[Path, bool] = {}
        self._pending: dict[bytes, bytes] = {}
        self._pending_bytes = 0
        self._writing: Future[Path] | None = None
        self._being_written: dict[bytes, bytes] = {}
        self._stopgaps: set[Path] = set()
        self._pending_since = 0.0
        self.versions: set[int] = set()
        """Of the shards that are there."""
        self._index_new_shards()

    def get(self, key: bytes) -> bytes | None:
        return next(self.every(key), None)

    def every(self, key: bytes) -> Iterator[bytes]:
        """All values that were put under a key."""
        for path, start, end in self._places.get(key, ()):
            # Another run may prune a shard at any time.
            with suppress(FileNotFoundError):
                if self._is_intact(path):
                    with safe_open(path, "numpy") as shard:
                        value = shard.get_slice("values")[start:end].tobytes()
                    yield value
        for unwritten in (self._being_written, self._pending):
            if key in unwritten:
                yield unwritten[key]

    def put(self, key: bytes, value: bytes, at_once: bool = False) -> None:
        """`at_once` also writes it to a shard of its own, which stands in until the next flush."""
        if key in self._pending:
            self._start_writing()
        if not self._pending:
            self._pending_since = time.monotonic()
        self._pending[key] = value
        self._pending_bytes += len(value)
        if at_once:
            self._stopgaps.add(self._write({key: value}))

    def flush_if_due(self) -> None:
        """In the background: on a GPU, hashing and writing take about as long as the passes."""
        waited = time.monotonic() - self._pending_since
        if self._pending and (waited >= FLUSH_SECONDS or self._pending_bytes >= FLUSH_BYTES):
            self._finish_writing()
            # Only long runs look for other runs' shards: listing them costs more as they pile up.
            self._index_new_shards()
            self._start_writing()
        elif self._writing and self._writing.done():
            self._finish_writing()

    def flush(self) -> None:
        self._start_writing()
        self._finish_writing()

    def _start_writing(self) -> None:
        self._finish_writing()
        if self._pending:
            # Its thread ends with the shard, so none is left behind when the process forks.
            writer = ThreadPoolExecutor(1)
            self._writing = writer.submit(self._replace_stopgaps, self._pending, self._stopgaps)
            writer.shutdown(wait=False)
            self._being_written = self._pending
            self._pending, self._pending_bytes, self._stopgaps = {}, 0, set()

    def _finish_writing(self) -> None:
        if self._writing:
            path = self._writing.result()
            self._intact[path] = True
            self._index(path)
            self._writing, self._being_written = None, {}

    def _replace_stopgaps(self, entries: dict[bytes, bytes], stopgaps: set[Path]) -> Path:
        path = self._write(entries)
        for stopgap in stopgaps - {path}:
            stopgap.unlink(missing_ok=True)
        return path

    def _write(self, entries: dict[bytes, bytes]) -> Path:
        content = _as_safetensors(entries)
        path = self._folder / (hashlib.sha256(content).hexdigest() + SUFFIX)
        try:
            with atomic(path) as partial:
                partial.write_bytes(content)
        except OSError as error:
            raise UserError(
                f"Cannot write to the cache {self._folder}: {error.strerror}. Make it writable, "
                "free some space, or move it with `extraction.cache`. Finished shards are kept."
            ) from None
        return path

    def _index_new_shards(self) -> None:
        for path in sorted(shards_in(self._folder) - self._known):
            self._index(path)

    def _index(self, path: Path) -> None:
        self._known.add(path)
        try:
            with safe_open(path, "numpy") as shard:
                version = int((shard.metadata() or {}).get("format_version", 0))
                if not 1 <= version <= FORMAT_VERSION:
                    return
                keys = shard.get_tensor("keys").view(f"V{KEY_BYTES}").ravel().tolist()
                ends = shard.get_tensor("ends").tolist()
        except OSError:
            # Another run has pruned it, or it is another user's.
            return
        except (SafetensorError, ValueError, TypeError):
            self._discard(path)
            return
        self.versions.add(version)
        for key, start, end in zip(keys, [0, *ends], ends, strict=False):
            self._places.setdefault(key, []).append((path, start, end))

    def _is_intact(self, path: Path) -> bool:
        if path not in self._intact:
            self._intact[path] = file_digest(path) == path.stem
            if self._intact[path]:
                # Pruning goes by the time of last use.
                with suppress(OSError):
                    os.utime(path)
            else:
                self._discard(path)
        return self._intact[path]

    def _discard(self, path: Path) -> None:
        log.warning("The cache shard %s is damaged. Its contents are computed again.", path)
        with suppress(OSError):
            path.unlink()


def _as_safetensors(entries: dict[bytes, bytes]) -> bytes:
    """In one copy, where the library's way takes three."""
    ends = np.cumsum([len(value) for value in entries.values()], dtype="<i8")
    count, size = len(entries), int(ends[-1])
    keys_at, values_at = ends.nbytes, ends.nbytes + count * KEY_BYTES
    tensors = {
        "__metadata__": {"format_version": str(FORMAT_VERSION)},
        "ends": {"dtype": "I64", "shape": [count], "data_offsets": [0, keys_at]},
        "keys": {"dtype": "U8", "shape": [count, KEY_BYTES], "data_offsets": [keys_at, values_at]},
        "values": {"dtype": "U8", "shape": [size], "data_offsets": [values_at, values_at + size]},
    }
    header = json.dumps(tensors).encode()
    header += b" " * (-len(header) % 8)
    start = [len(header).to_bytes(8, "little"), header, ends.tobytes()]
    return b"".join([*start, *entries, *entries.values()])
