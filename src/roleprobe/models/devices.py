"""Whether torch can use this machine's GPUs, and what became of a model that was sent to them."""

import logging
import os
import subprocess
import sys
from typing import Any

import torch

from roleprobe.errors import UserError

log = logging.getLogger(__name__)

# torch's builds, each with the oldest driver that runs it. scripts/setup chooses the same way.
CUDA_BUILDS = (("cu130", 580), ("cu126", 525))
# CUDA 13 dropped the cards before this compute capability, such as the V100.
OLDEST_CARD_FOR_CUDA_13 = 7.5


def use_gpu(required: int) -> bool:
    """Whether to run on GPUs. With `required` of them, not getting them is an error."""
    problem = _problem(required)
    if problem is None:
        return True
    driver = _driver()
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if required or (driver and not hidden):
        build = f"built for CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA build"
        facts = (
            f"{problem}. torch is {torch.__version__} ({build}), and "
            f"{f'the driver is {driver[0]}' if driver else 'nvidia-smi finds no driver'}. "
            f"{_cure(driver, hidden)}"
        )
        if required:
            raise UserError(f"{facts} To run on the CPU instead, set `extraction.gpus: 0`.")
        log.warning("Running on the CPU, which is far slower. %s", facts)
    return False


def warn_of_offloading(model: Any, name: str) -> None:
    """Weights that found no room on a card leave placeholders, and are fetched when used."""
    sizes = [(p.numel() * p.element_size() / 1e9, p.is_meta) for p in model.parameters()]
    if away := sum(size for size, is_placeholder in sizes if is_placeholder):
        log.warning(
            "%.3g of the %.3g GB of %s found no room on a GPU. They are copied there again for "
            "every batch and every generated token, which adds about %.2g s to each (at 10 GB/s; "
            "more from disk). To avoid that, free the card, raise `extraction.gpus`, or set "
            "`quantization`.",
            *(away, sum(size for size, _ in sizes), name, away / 10),
        )


def _problem(required: int) -> str | None:
    if not torch.cuda.is_available():
        return "torch cannot use a GPU here"
    if (count := torch.cuda.device_count()) < required:
        return f"The job needs {required} GPUs, and torch sees {count}"
    try:
        # A card that is too old for the build, or quite full, fails only at its first kernel.
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        return f"torch fails on the GPU ({str(error).splitlines()[0]})"
    return None


def _driver() -> tuple[str, float] | None:
    """Its version, and the first card's compute capability."""
    query = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30)
        version, capability = listing.stdout.splitlines()[0].split(", ")
        return version, float(capability)
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return None


def _cure(driver: tuple[str, float] | None, hidden: bool) -> str:
    if hidden:
        return "CUDA_VISIBLE_DEVICES hides every card: unset it, or ask the scheduler for a GPU."
    if driver is None:
        return "Run it on a machine or a partition that has an NVIDIA GPU."
    version, capability = driver
    builds = CUDA_BUILDS[capability < OLDEST_CARD_FOR_CUDA_13 :]
    fitting = [build for build, oldest in builds if int(version.split(".")[0]) >= oldest]
    if not fitting:
        return f"Update the driver to {CUDA_BUILDS[-1][1]} or later."
    if f"cu{torch.version.cuda}".replace(".", "") in fitting:
        return "That build suits the driver: see `nvidia-smi` for the cards and their free memory."
    release = torch.__version__.split("+")[0]
    return (
        f"Install the build that suits it: `{sys.executable} -m pip install "
        f"torch=={release}+{fitting[0]} --index-url https://download.pytorch.org/whl/{fitting[0]}`."
    )
