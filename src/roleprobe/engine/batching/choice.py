"""Which way a model gets: chosen from its architecture, then checked against plain passes."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch

from roleprobe.engine.batching.padded import Padded
from roleprobe.engine.batching.prefix_cache import PrefixCache
from roleprobe.engine.batching.tree import Tree
from roleprobe.engine.batching.way import Way
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read, Reading
from roleprobe.models.memory import does_not_fit, fits

log = logging.getLogger(__name__)
Part = TypeVar("Part")

WAYS: dict[str, type[Way]] = {
    "tree": Tree,
    "prefix_cache": PrefixCache,
    "padded": Padded,
    "alone": Way,
}
# Every entry is tested in float32. The check below cannot stand in for that: the noise of
# 16-bit types hides small errors.
FASTEST_EXACT_WAY = {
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


def choose_way(hooked: HookedModel, wanted: str, sample: Sequence[Sequence[Read]]) -> str:
    """The first way, from the wanted one down, that agrees with prompts run alone.

    `sample` holds the prompts of a few questions, the longest first.
    """
    limit = shareable_length(hooked.config)
    groups = [fit for group in sample if (fit := [r for r in group if len(r.tokens) <= limit])]
    if not (groups and (names := ways_to_try(hooked, wanted))):
        return "alone"
    longest = [max(group, key=lambda read: len(read.tokens)) for group in groups]
    expected: dict[Read, Reading] = {}
    if not fits(lambda: expected.update({read: hooked.read_alone(read) for read in longest})):
        what = f"The longest prompt, of {max(len(read.tokens) for read in longest)} tokens,"
        raise does_not_fit(what, hooked.device.type != "cpu")

    def error_of(name: str, some: Sequence[list[Read]]) -> float:
        return _worst_error(WAYS[name](hooked), some, expected)

    return first_that_agrees(hooked, names, error_of, groups, "prompts run alone")


def ways_to_try(hooked: HookedModel, wanted: str) -> list[str]:
    """From the wanted one down. `alone` needs no trial."""
    names = list(WAYS)
    exact = names.index(FASTEST_EXACT_WAY.get(hooked.config.model_type, "alone"))
    first = exact if wanted == "auto" else names.index(wanted)
    if first < exact and not _is_precise(hooked):
        log.warning("`way: %s` is untested on this model; a small error can go unseen.", wanted)
    return names[first:-1]


def first_that_agrees(
    hooked: HookedModel,
    names: Sequence[str],
    error_of: Callable[[str, Sequence[Part]], float],
    sample: Sequence[Part],
    reference: str,
) -> str:
    """`error_of` measures a way on some of the sample, against what `reference` names."""
    tolerance = EXACT_TOLERANCE if _is_precise(hooked) else LOW_PRECISION_TOLERANCE
    for name in names:
        try:
            error = _error_within_memory(partial(error_of, name), sample)
        except Exception as failure:
            log.warning("Not using %s: it raised %s: %s", name, type(failure).__name__, failure)
            continue
        if error <= tolerance:
            log.info("Using %s: it is within %.1e of %s.", name, error, reference)
            return name
        log.warning("Not using %s: it differs by %.2g from %s.", name, error, reference)
    return "alone"


def _is_precise(hooked: HookedModel) -> bool:
    return hooked.model.dtype == torch.float32 and not hasattr(hooked.model, "hf_quantizer")


def _error_within_memory(
    error_of: Callable[[Sequence[Part]], float], sample: Sequence[Part]
) -> float:
    """A long question that does not fit with the others must not cost all of them the fast way."""
    errors: list[float] = []

    def measure(some: Sequence[Part]) -> bool:
        return fits(lambda: errors.append(error_of(some)))

    if not measure(sample) and not all(measure([part]) for part in sample):
        raise MemoryError("one question's prompts do not fit in memory together")
    return float(np.max(errors))


def _worst_error(way: Way, groups: Sequence[list[Read]], expected: dict[Read, Reading]) -> float:
    # The last prompts come a second time, as follow-ups that reuse what the way has kept.
    passes = [[read for group in groups for read in group], groups[-1]]
    errors = [0.0]
    for reads in passes:
        budget = 2 * max(len(read.tokens) for read in reads)
        for batch in way.batches(reads, budget):
            for read, found in zip(batch, way.run(batch), strict=True):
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
