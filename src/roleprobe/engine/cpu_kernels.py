"""Faster kernels for a packed pass on a CPU. The model itself stays as it was loaded."""

import ctypes
import platform
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

# Below this, arranging the weights for oneDNN costs more than it saves, so the input is arranged.
LEAST_ONEDNN_ROWS = 128
LEAST_SWAPPED_ROWS = 8
# torch gives large products to MKL, which is the faster only on Intel's processors.
MKL_IS_FASTER = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
HAS_ONEDNN = platform.machine() == "x86_64" and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# oneDNN also claims bfloat16 wherever it can emulate it, which takes four times as long.
FAST_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
LEAST_TRIMMED_BYTES = 2**20


class CpuKernels(TorchFunctionMode):
    """A context for one forward pass."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        return (_linear if func is linear else func)(*args, **(kwargs or {}))


def trim_memory(query: torch.Tensor) -> None:
    """Each block leaves holes between the keys that are kept, and glibc holds on to them."""
    if GLIBC and query.is_cpu and query.nbytes >= LEAST_TRIMMED_BYTES:
        GLIBC.malloc_trim(0)


def _linear(
    input: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    if not (HAS_ONEDNN and _plain(weight)):
        return linear(input, weight, bias)
    if weight.dtype == torch.bfloat16 and not FAST_BFLOAT16:
        # What bfloat16 instructions do: sum in float32, and round once.
        wide_bias = None if bias is None else bias.float()
        return _linear(input.float(), weight.float(), wide_bias).bfloat16()
    rows = input.shape[:-1].numel() if weight.dtype == torch.float32 else 0
    if rows >= LEAST_ONEDNN_ROWS and not MKL_IS_FASTER:
        return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
    if LEAST_SWAPPED_ROWS <= rows < LEAST_ONEDNN_ROWS:
        flat = input.reshape(rows, -1).contiguous()
        swapped = torch.ops.mkldnn._linear_pointwise(weight, flat, None, "none", [], "")
        output = swapped.T.contiguous().view(*input.shape[:-1], -1)
        return output if bias is None else output + bias
    return linear(input, weight, bias)


def _plain(tensor: torch.Tensor) -> bool:
    """Floats in main memory: not quantised, and not on a GPU."""
    ordinary = type(tensor) in (torch.Tensor, torch.nn.Parameter)
    return ordinary and tensor.is_cpu and tensor.is_floating_point()
