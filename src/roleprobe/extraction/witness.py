"""A made-up prompt and its states, by which a monitor knows its model without a study question."""

from collections.abc import Sequence

import numpy as np

from roleprobe.engine.cache import Cache
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read, Reading, Tokens
from roleprobe.models.loading import Loader

PROMPT = "A ferry leaves at 9 and takes 2 hours.\nWhen does it arrive?\nAnswer:"


def run_witness(
    loader: Loader, sites: Sequence[int], cache: Cache
) -> tuple[Tokens, np.ndarray] | None:
    """Its tokens, and the last one's state at each site. The weights are never loaded for it."""
    read = Read(tuple(loader.tokenizer.encode(PROMPT)))
    if cache.get(read) is None and "model" in vars(loader):
        cache.put(read, HookedModel(loader.model, sites).read_alone(read))
        cache.shards.flush()
    reading = cache.get(read)
    return (read.tokens, reading.states) if isinstance(reading, Reading) else None
