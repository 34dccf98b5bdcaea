"""Which way steered passes take: the architecture's, once it agrees with a plain hook."""

import logging
from collections.abc import Sequence

import numpy as np
import torch

from roleprobe.extraction.batching.choice import (
    EXACT_TOLERANCE,
    FASTEST_EXACT_STRATEGY,
    LOW_PRECISION_TOLERANCE,
)
from roleprobe.extraction.hooked_model import HookedModel
from roleprobe.extraction.steering.tree import Tree
from roleprobe.extraction.steering.trials import Push, Trial
from roleprobe.extraction.steering.ways import Alone, Padded, PrefixCache

log = logging.getLogger(__name__)

WAYS = {"tree": Tree, "prefix_cache": PrefixCache, "padded": Padded, "alone": Alone}


@torch.inference_mode()
def checked_way(
    hooked: HookedModel, sites: Sequence[int], wanted: str, sample: Sequence[Trial]
) -> str:
    """The first way, from the wanted one down, that passes on `sample`."""
    names = list(WAYS)
    exact = FASTEST_EXACT_STRATEGY.get(hooked.config.model_type, "alone")
    precise = hooked.model.dtype == torch.float32 and not hasattr(hooked.model, "hf_quantizer")
    tolerance = EXACT_TOLERANCE if precise else LOW_PRECISION_TOLERANCE
    for name in names[names.index(exact if wanted == "auto" else wanted) : -1] if sample else ():
        try:
            error = _worst_error(WAYS[name](hooked, sites), Alone(hooked, sites), sites, sample)
        except Exception as failure:
            log.warning("Not using %s: it raised %s: %s", name, type(failure).__name__, failure)
            continue
        if error <= tolerance:
            log.info("Steering with %s: it is within %.1e of a plain hook.", name, error)
            return name
        log.warning("Not using %s: it differs by %.2g from a plain hook.", name, error)
    return "alone"


def _worst_error(way: Alone, plain: Alone, sites: Sequence[int], sample: Sequence[Trial]) -> float:
    way.prepare(sample)
    errors = []
    for site in sites:
        # A push of about a tenth of a state's length, beside its opposite that must not leak in.
        state = way.states[sample[0], site][-1].float().cpu().numpy()
        direction = np.random.default_rng(0).permutation(state) / 10
        jobs = [(trial, Push(sign * direction)) for trial in sample for sign in (-1, 1)]
        found, expected = way.logits(site, jobs)[1::2].float(), plain.logits(site, jobs[1::2])
        errors.append((found - expected).norm(dim=1) / expected.float().norm(dim=1))
    return float(torch.cat(errors).max())
