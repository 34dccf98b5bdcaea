"""Safetensors files with JSON notes and a format version."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.damage import reading
from roleprobe.files.hashing import digest

FORMAT_VERSION = 1


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], notes: Any = None) -> None:
    contiguous = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
    header = {"format_version": FORMAT_VERSION, "notes": notes}
    metadata = {"roleprobe": json.dumps(header | {"checksum": _checksum(contiguous, notes)})}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save(contiguous, metadata))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    with reading(path, SafetensorError), safe_open(path, "numpy") as file:
        header = json.loads((file.metadata() or {})["roleprobe"])
        if header["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} has a newer format. Upgrade roleprobe to read it.")
        names = file.keys()
        tensors = {name: file.get_tensor(name) for name in names}
        # Versions 0.1 and 0.2 wrote none.
        if "checksum" in header and header["checksum"] != _checksum(tensors, header["notes"]):
            raise ValueError("its checksum does not match")
        return tensors, header["notes"]


def _checksum(tensors: Mapping[str, np.ndarray], notes: Any) -> str:
    described = {
        name: (values.dtype.name, values.shape, zlib.crc32(values.tobytes()))
        for name, values in tensors.items()
    }
    return digest(described, json.dumps(notes))
