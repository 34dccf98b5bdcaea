"""A model's sizes and limits, and the memory that its weights take."""

import math
from dataclasses import dataclass
from typing import Any

from roleprobe.models.settings import Checkpoint

# Stored formats that need kernels from the hub, unless they are unpacked to 16 bits as they load.
UNPACKED_FORMATS = ("mxfp4", "fp8")
QUANTIZED_BYTES = {"8bit": 1.0, "4bit": 0.55}
# What configs call their number of residual streams.
STREAM_KEYS = ("hc_count", "hc_mult", "altup_num_inputs")


def state_width(config: Any) -> int:
    """A layer's state is all its residual streams, joined. `config` is the text side's."""
    return config.hidden_size * max(getattr(config, key, None) or 1 for key in STREAM_KEYS)


def shareable_length(config: Any) -> float:
    """Past this length a model rescales its positions, so a prompt must run alone."""
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [math.inf]
    for scheme in [rope, *(value for value in rope.values() if isinstance(value, dict))]:
        if scheme.get("rope_type") == "longrope":
            limits.append(scheme["original_max_position_embeddings"])
        if scheme.get("rope_type") == "dynamic":
            limits.append(config.max_position_embeddings)
    if getattr(config, "attn_temperature_tuning", False):
        # Llama 4 counts these positions from the start of a row, padding included.
        limits.append(config.floor_scale - 1)
    return min(limits)


@dataclass(frozen=True)
class Shape:
    depth: int
    width: int
    """Of a layer's state."""
    parameters: int
    """Counted in the checkpoint's files, or estimated from its config until they are known."""
    stored_bytes: int = 0
    """The size of the weights in those files. 0 stands for two bytes a parameter."""
    stored_format: str | None = None
    """How the checkpoint is quantised, if it is."""
    outside_linear: int = 0
    """Parameters of embeddings and experts, which are not quantised, nor always kept narrow."""

    def weights_gb(self, checkpoint: Checkpoint, on_gpu: bool) -> float:
        """The memory that the loaded weights take."""
        count, dtype = self.parameters, checkpoint.dtype
        stored = self.stored_bytes or 2 * count
        unpacked = self.stored_format in UNPACKED_FORMATS and not checkpoint.hub_kernels
        if checkpoint.quantization:
            size = QUANTIZED_BYTES[checkpoint.quantization] * count + 2 * self.outside_linear
        elif self.stored_format and not unpacked:
            size = stored
        elif dtype == "auto" and on_gpu:
            size = 2 * count if unpacked else stored
        elif dtype in ("bfloat16", "float16"):
            size = 2 * count
        elif on_gpu or unpacked or checkpoint.adapter:
            size = 4 * count
        else:
            size = min(4 * count, stored + 4 * self.outside_linear)
        return size / 1e9
