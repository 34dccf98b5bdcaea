"""Work that runs out of memory is done in halves."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from roleprobe.engine.batching.way import Way
from roleprobe.engine.requests import Request
from roleprobe.models.memory import does_not_fit, fits

log = logging.getLogger(__name__)


def within_memory(
    way: Way, batch: Sequence[Any], together: Callable[..., None], alone: Callable[..., None]
) -> bool:
    """Whether the batch fitted as it was."""
    if fits(lambda: together(batch)):
        return True
    way.forget()
    if len(batch) == 1:
        by_itself(way, batch[0], alone)
    else:
        log.info("Out of memory. Running these %d prompts in two halves.", len(batch))
        within_memory(way, batch[: len(batch) // 2], together, alone)
        within_memory(way, batch[len(batch) // 2 :], together, alone)
    return False


def by_itself(way: Way, request: Request, alone: Callable[..., None]) -> None:
    if not fits(lambda: alone(request)):
        on_gpu = way.hooked.device.type != "cpu"
        raise does_not_fit(f"One prompt of {len(request.tokens)} tokens", on_gpu)
