"""What a checkpoint's weight files hold, read from their headers."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from roleprobe.errors import UserError

FLOAT_TYPES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32"}


@dataclass(frozen=True)
class StoredTensor:
    dtype: str
    """As safetensors names it, such as `BF16`."""
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def weight_files(folder: Path) -> list[Path]:
    """Less the makers' own copy of the same weights, which transformers does not read."""
    return [p for p in sorted(folder.glob("*.safetensors")) if not p.match("consolidated*")]


def stored_type(folder: Path) -> str:
    """That of most of the weights. bfloat16 if they are packed."""
    counts: Counter[str] = Counter()
    for tensor in stored_tensors(folder).values():
        counts[tensor.dtype] += tensor.size
    return FLOAT_TYPES.get(max(counts, key=counts.__getitem__), "bfloat16")


def stored_tensors(folder: Path) -> dict[str, StoredTensor]:
    from safetensors import SafetensorError, safe_open

    found = {}
    for path in weight_files(folder):
        try:
            with safe_open(path, "numpy") as file:
                for name in file.keys():  # noqa: SIM118
                    part = file.get_slice(name)
                    found[name] = StoredTensor(part.get_dtype(), tuple(part.get_shape()))
        except (OSError, SafetensorError) as error:
            raise UserError(
                f"{path} is damaged or incomplete ({error}). Download or copy it again."
            ) from None
    return found
