"""A model's size, and the memory that its weights take."""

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
