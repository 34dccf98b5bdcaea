"""Running out of memory: telling it from other failures, and batch sizes that adapt to it."""

from collections.abc import Callable

import torch

from roleprobe.errors import UserError

CUDA_ALLOCATION_FAILED = 2
# How torch's allocator for main memory, which has no exception of its own, names itself.
CPU_ALLOCATOR = "DefaultCPUAllocator: "
FIRST_PATIENCE = 4


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, torch.AcceleratorError):
        return getattr(error, "error_code", None) == CUDA_ALLOCATION_FAILED
    in_main_memory = isinstance(error, RuntimeError) and CPU_ALLOCATOR in str(error)
    return in_main_memory or isinstance(error, torch.OutOfMemoryError | MemoryError)


def fits(work: Callable[[], object]) -> bool:
    """Do the work. If memory runs out, free what it held and say so."""
    try:
        work()
        return True
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
    # Outside the block above, whose traceback still holds the pass's tensors.
    torch.cuda.empty_cache()
    return False


def does_not_fit(what: str, on_gpu: bool) -> UserError:
    if on_gpu:
        return UserError(
            f"{what} does not fit in the GPU's memory. Free the card (`nvidia-smi` shows who holds "
            "it), raise `extraction.gpus`, or set `quantization` for the model."
        )
    return UserError(
        f"{what} does not fit in memory. Give the job more, set `dtype: bfloat16` or "
        "`quantization` for the model, or use a GPU."
    )


class BatchLimit:
    """Halved when memory runs out, and doubled again after some batches that fit."""

    def __init__(self, most: int) -> None:
        self.size = self._most = most
        self._patience, self._fitted = FIRST_PATIENCE, 0
        self._on_trial = False

    def ran_out(self, tried: int) -> None:
        # A size that fails as soon as it is tried again is tried ever more rarely.
        self._patience *= 2 if self._on_trial else 1
        self.size = max(1, min(self.size, tried) // 2)
        self._fitted, self._on_trial = 0, False

    def fitted(self) -> None:
        self._fitted += 1
        if self._fitted >= self._patience:
            self._on_trial = self.size < self._most
            self.size, self._fitted = min(2 * self.size, self._most), 0
