"""Safetensors files with JSON notes and a format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic

FORMAT_VERSION = 1


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], notes: Any = None) -> None:
    contiguous = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
    metadata = {"roleprobe": json.dumps({"format_version": FORMAT_VERSION, "notes": notes})}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.numpy.save(contiguous, metadata))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["roleprobe"])
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError, KeyError) as error:
        raise UserError(f"{path} cannot be read ({error}). Delete it and run again.") from None
    if header["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path} has a newer format. Upgrade roleprobe to read it.")
    return tensors, header["notes"]
