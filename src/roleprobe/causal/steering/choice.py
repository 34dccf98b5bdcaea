"""Which way steered passes take: the fastest that agrees with a plain hook."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from roleprobe.causal.steering.tree import Tree
from roleprobe.causal.steering.trials import Push, Trial
from roleprobe.causal.steering.ways import Alone, Padded, PrefixCache
from roleprobe.engine.batching.agreement import Agreement
from roleprobe.engine.batching.choice import fastest
from roleprobe.engine.batching.proof import Proof, made_up_reads
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.models.shape import shareable_length

WAYS = {"tree": Tree, "prefix_cache": PrefixCache, "padded": Padded, "alone": Alone}
# A recurrent miniature can magnify rounding to 2e-4. A wrong cache errs by a hundred times that.
MOST_ROUNDING = 1e-3
COSTS = {
    "prefix_cache": "Each push gets a copy of the prefix's cache. ",
    "padded": "Each push runs its whole prompt. ",
    "alone": "Each push runs its whole prompt through every block, in a pass of its own. ",
}


class SteeredAgreement(Agreement[Trial]):
    reference = "a plain steering hook"

    def __init__(self, hooked: HookedModel, sites: Sequence[int], sample: Sequence[Trial]) -> None:
        super().__init__(hooked, sample)
        self._sites, self._plain = sites, Alone(hooked, sites)
        self._plain.prepare(sample[:1])
        # A push of about a tenth of a state's length.
        states = {s: self._plain.states[sample[0], s][-1].float().cpu().numpy() for s in sites}
        self._pushes = {s: np.random.default_rng(0).permutation(states[s]) / 10 for s in sites}
        self._expected = {(t, s): self._plainly(t, s) for t in sample for s in sites}

    def error_on(self, way: str, some: Sequence[Trial]) -> float:
        found = self._steered(way, some)
        expected = torch.stack([self._expected[t, site] for site in self._sites for t in some])
        return float(((found - expected).norm(dim=1) / expected.norm(dim=1)).max())

    def _steered(self, name: str, some: Sequence[Trial]) -> torch.Tensor:
        if name == "alone":
            return torch.stack([self._plainly(t, site) for site in self._sites for t in some])
        way = WAYS[name](self.hooked, self._sites)
        way.prepare(some)
        found = []
        for site, push in self._pushes.items():
            # Each beside its opposite, which must not leak in.
            jobs = [(trial, Push(sign * push)) for trial in some for sign in (-1, 1)]
            found.append(way.logits(site, jobs)[1::2].float())
        return torch.cat(found)

    def _plainly(self, trial: Trial, site: int) -> torch.Tensor:
        return self._plain.logits(site, [(trial, Push(self._pushes[site]))])[0].float()


@torch.inference_mode()
def checked_way(
    hooked: HookedModel, proof: Proof, sites: Sequence[int], wanted: str, sample: Sequence[Trial]
) -> str:
    agreement = cache(lambda: SteeredAgreement(hooked, sites, sample))
    return fastest(proof, steering, agreement, wanted, COSTS.__getitem__).way if sample else "alone"


def steering(small: HookedModel, way: str) -> float:
    """At every layer, since a block that is skipped may hold something for a later one."""
    # Endings of every length: only the last token counts, and a recurrent layer soon forgets.
    reads = [read for group in made_up_reads()[1:3] for read in group]
    trials = [
        Trial(read.tokens, len(read.tokens) - read.span, read.scored, ())
        for read in reads
        if len(read.tokens) <= shareable_length(small.config)
    ]
    error = SteeredAgreement(small, range(1, len(small.blocks) + 1), trials).error(way)
    return 0.0 if error <= MOST_ROUNDING else error
