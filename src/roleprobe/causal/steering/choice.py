"""Which way steered passes take: the architecture's, once it agrees with a plain hook."""

from collections.abc import Sequence

import numpy as np
import torch

from roleprobe.causal.steering.tree import Tree
from roleprobe.causal.steering.trials import Push, Trial
from roleprobe.causal.steering.ways import Alone, Padded, PrefixCache
from roleprobe.engine.batching.choice import first_that_agrees, ways_to_try
from roleprobe.engine.hooked_model import HookedModel

WAYS = {"tree": Tree, "prefix_cache": PrefixCache, "padded": Padded, "alone": Alone}


@torch.inference_mode()
def checked_way(
    hooked: HookedModel, sites: Sequence[int], wanted: str, sample: Sequence[Trial]
) -> str:
    """The first way, from the wanted one down, that passes on `sample`."""

    def error_of(name: str, some: Sequence[Trial]) -> float:
        return _worst_error(WAYS[name](hooked, sites), Alone(hooked, sites), sites, some)

    names = ways_to_try(hooked, wanted) if sample else []
    return first_that_agrees(hooked, names, error_of, sample, "a plain steering hook")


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
