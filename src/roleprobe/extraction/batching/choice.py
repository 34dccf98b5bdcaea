"""Which way a model gets: chosen from its architecture, then checked against plain passes."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from roleprobe.extraction.batching.padded import Padded
from roleprobe.extraction.batching.prefix_cache import PrefixCache
from roleprobe.extraction.batching.strategy import BatchingStrategy
from roleprobe.extraction.batching.tree import Tree
from roleprobe.extraction.hooked_model import HookedModel
from roleprobe.extraction.memory import does_not_fit, fits
from roleprobe.extraction.requests import Read, Reading

log = logging.getLogger(__name__)

STRATEGIES: dict[str, type[BatchingStrategy]] = {
    "tree": Tree,
    "prefix_cache": PrefixCache,
    "padded": Padded,
    "alone": BatchingStrategy,
}
# Every entry is tested in float32. The check below cannot stand in for that: the noise of
# 16-bit types hides small errors.
FASTEST_EXACT_STRATEGY = {
    **dict.fromkeys(["llama", "mistral", "mixtral", "phi3", "gpt2", "gpt_neox", "olmo2"], "tree"),
    **dict.fromkeys(["qwen2", "qwen3", "qwen3_moe", "gemma", "gemma2", "gemma3_text"], "tree"),
    **dict.fromkeys(["granite", "smollm3"], "tree"),
    **dict.fromkeys(["mpt", "bloom", "lfm2", "qwen3_next"], "prefix_cache"),
    "mamba": "padded",
}
EXACT_TOLERANCE = 1e-4
LOW_PRECISION_TOLERANCE = 0.06


def shareable_length(config: Any) -> float:
    """Past this length a model rescales every position, so a prompt must run alone."""
    rope = getattr(config, "rope_parameters", None) or {}
    for scheme in [rope, *(value for value in rope.values() if isinstance(value, dict))]:
        if scheme.get("rope_type") == "longrope":
            return scheme["original_max_position_embeddings"]
        if scheme.get("rope_type") == "dynamic":
            return config.max_position_embeddings
    return math.inf


def choose_strategy(hooked: HookedModel, wanted: str, sample: Sequence[Sequence[Read]]) -> str:
    """The first way, from the wanted one down, that agrees with prompts run alone.

    `sample` holds the prompts of a few questions, the longest first.
    """
    names = list(STRATEGIES)
    exact = FASTEST_EXACT_STRATEGY.get(hooked.config.model_type, "alone")
    first = exact if wanted == "auto" else wanted
    limit = shareable_length(hooked.config)
    groups = [fit for group in sample if (fit := [r for r in group if len(r.tokens) <= limit])]
    if first == "alone" or not groups:
        return "alone"

    precise = hooked.model.dtype == torch.float32 and not hasattr(hooked.model, "hf_quantizer")
    tolerance = EXACT_TOLERANCE if precise else LOW_PRECISION_TOLERANCE
    if not precise and names.index(first) < names.index(exact):
        log.warning("`way: %s` is untested on this model; a small error can go unseen.", first)
    longest = [max(group, key=lambda read: len(read.tokens)) for group in groups]
    expected: dict[Read, Reading] = {}
    if not fits(lambda: expected.update({read: hooked.read_alone(read) for read in longest})):
        what = f"The longest prompt, of {max(len(read.tokens) for read in longest)} tokens,"
        raise does_not_fit(what, hooked.device.type != "cpu")
    for name in names[names.index(first) : -1]:
        try:
            error = _error_within_memory(STRATEGIES[name], hooked, groups, expected)
        except Exception as failure:
            log.warning("Not using %s: it raised %s: %s", name, type(failure).__name__, failure)
            continue
        if error <= tolerance:
            log.info("Using %s: it is within %.1e of prompts run alone.", name, error)
            return name
        log.warning("Not using %s: it differs by %.2g from prompts run alone.", name, error)
    return "alone"


def _error_within_memory(
    kind: type[BatchingStrategy],
    hooked: HookedModel,
    groups: list[list[Read]],
    expected: dict[Read, Reading],
) -> float:
    """A long question that does not fit with the others must not cost all of them the fast way."""
    errors: list[float] = []

    def measure(some: list[list[Read]]) -> bool:
        return fits(lambda: errors.append(_worst_error(kind(hooked), some, expected)))

    if not measure(groups) and not all(measure([group]) for group in groups):
        raise MemoryError("one question's prompts do not fit in memory together")
    return max(errors)


def _worst_error(
    strategy: BatchingStrategy, groups: list[list[Read]], expected: dict[Read, Reading]
) -> float:
    # The last prompts come a second time, as follow-ups that reuse what the way has kept.
    passes = [[read for group in groups for read in group], groups[-1]]
    errors = [0.0]
    for reads in passes:
        budget = 2 * max(len(read.tokens) for read in reads)
        for batch in strategy.batches(reads, budget):
            for read, found in zip(batch, strategy.run(batch), strict=True):
                if read in expected:
                    errors.append(_difference(found, expected[read]))
    return max(errors)


def _difference(found: Reading, expected: Reading) -> float:
    distance = np.linalg.norm(found.states - expected.states, axis=1)
    error = float((distance / np.linalg.norm(expected.states, axis=1)).max())
    if found.next_token and expected.next_token:
        gaps = np.subtract(found.next_token.probabilities, expected.next_token.probabilities)
        # Rounding moves a probability several times as far as it moves a state.
        error = max(error, float(np.abs(gaps).max()) / 4)
    return error
