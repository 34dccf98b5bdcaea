"""This machine's GPUs, found without torch, and shared out among jobs that run side by side."""

import fcntl
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from roleprobe.planning.liveness import STATE


@cache
def visible_gpus() -> dict[str, float]:
    """Memory in GB, by the name that CUDA_VISIBLE_DEVICES takes."""
    query = ["nvidia-smi", "--query-gpu=uuid,memory.total", "--format=csv,noheader,nounits"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30)
        cards = [line.split(", ") for line in listing.stdout.strip().splitlines()]
        memory = {name: float(size) / 1024 for name, size in cards}
    except (OSError, subprocess.SubprocessError, ValueError):
        return {}
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None or not memory:
        return memory
    return {name: min(memory.values()) for name in allowed.split(",") if name not in ("", "-1")}


@contextmanager
def claim_gpus(count: int) -> Iterator[None]:
    """Narrow this process to `count` GPUs that no other job holds. Slurm does this itself."""
    if not count or "SLURM_STEP_ID" in os.environ or len(visible_gpus()) <= count:
        yield
        return
    STATE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        claimed: list[str] = []
        for index, name in enumerate(visible_gpus()):
            lock = held.enter_context((STATE / f"gpu{index}").open("a+"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                continue
            claimed.append(name)
            if len(claimed) == count:
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(claimed)
                break
        yield
