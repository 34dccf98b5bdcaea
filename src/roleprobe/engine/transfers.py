"""Copies to and from the model's device, for which the host does not wait.

A card works through a queue. An ordinary copy waits until that is empty, and the card then idles.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

Sent = dict[Any, torch.Tensor]


def upload(device: torch.device, *groups: Mapping[Any, Any]) -> list[Sent]:
    """Arrays of whole numbers, in one copy. Each group comes back with tensors in their place."""
    arrays = [np.asarray(values, np.int64) for group in groups for values in group.values()]
    flat = torch.from_numpy(np.concatenate([array.ravel() for array in arrays]))
    if device.type == "cuda":
        # torch reuses pinned memory only once the copies from it have run.
        flat = flat.pin_memory().to(device, non_blocking=True)
    parts = flat.to(device).split([array.size for array in arrays])
    shaped = (part.view(array.shape) for part, array in zip(parts, arrays, strict=True))
    return [{name: next(shaped) for name in group} for group in groups]


def download(*tensors: torch.Tensor) -> Callable[[], list[np.ndarray]]:
    """Starts one copy. Calling the result waits for it alone, and gives each tensor's bytes."""
    device = tensors[0].device
    parts = [tensor.to(device).contiguous().view(-1).view(torch.uint8) for tensor in tensors]
    ends, flat = np.cumsum([len(part) for part in parts]), torch.cat(parts)
    if device.type == "cuda":
        target = torch.empty(len(flat), dtype=torch.uint8, device="cpu", pin_memory=True)
        target.copy_(flat, non_blocking=True)
        copied = torch.cuda.current_stream(device).record_event()
    else:
        target, copied = flat.cpu(), None

    def arrived() -> list[np.ndarray]:
        # Until then, `target` holds whatever an earlier copy left there.
        if copied is not None:
            copied.synchronize()
        return np.split(target.numpy(), ends[:-1])

    return arrived
