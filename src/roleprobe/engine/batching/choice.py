"""Which way a model gets: the fastest that is proved on a miniature and passes on its weights."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from roleprobe.engine.batching.agreement import EXACT_TOLERANCE, WAYS, Agreement, ReadAgreement
from roleprobe.engine.batching.proof import Fault, Proof, Trial, reading, told, writing
from roleprobe.engine.batching.trie import Trie
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read
from roleprobe.models.shape import shareable_length

log = logging.getLogger(__name__)

# An honest way's error is one more draw of the model's rounding. docs/models.md has figures.
ROUNDINGS_ALLOWED = 2.5
# Elsewhere the model's cache has not been checked on its own weights.
WAYS_THAT_WRITE = ("tree", "prefix_cache")


class Choice(NamedTuple):
    way: str
    why_slow: str | None = None
    """Why no faster way that was wanted is taken, and what that costs."""


def choose_way(
    hooked: HookedModel, proof: Proof, wanted: str, sample: Sequence[Sequence[Read]]
) -> Choice:
    """`sample` holds the prompts of a few questions, the longest first."""
    limit = shareable_length(hooked.config)
    groups = [fit for group in sample if (fit := [r for r in group if len(r.tokens) <= limit])]
    if limit < math.inf:
        is_passed = any(len(read.tokens) > limit for group in sample for read in group)
        log.log(
            logging.WARNING if is_passed else logging.INFO,
            "Past %d tokens this model rescales its positions. Longer prompts, and replies whose "
            "budget could take them there, run one at a time and share no prefix.",
            limit,
        )

    @cache
    def agreement() -> ReadAgreement:
        longest = [max(group, key=lambda read: len(read.tokens)) for group in groups]
        return ReadAgreement(hooked, groups, longest, rows=2)

    def cost(way: str) -> str:
        prompts = [read.tokens for group in groups for read in group]
        run = sum(map(len, prompts)) if way == "alone" else agreement().tokens_run.get(way)
        passes = ", one prompt a pass" if way == "alone" else ""
        ratio = run and run / len(Trie(prompts).tokens)
        return f"It runs {ratio:.1f} times the tokens of `tree`{passes}. " if ratio else ""

    return fastest(proof, reading, agreement, wanted, cost) if groups else Choice("alone")


def fastest(
    proof: Proof,
    trial: Trial,
    agreement: Callable[[], Agreement],
    wanted: str,
    cost: Callable[[str], str],
) -> Choice:
    """From the wanted way down. `agreement` is on the real weights, and is made only if needed."""
    names = list(WAYS)
    refused: dict[str, list[str]] = {}
    for way in names[0 if wanted == "auto" else names.index(wanted) :]:
        if way == "alone":
            log.info("Using `alone`: one prompt at a time.")
            break
        fault = proof.fault(trial, way)
        if fault and way == wanted and not fault.is_shown:
            log.warning("A small error of `way: %s` can go unseen: %s.", way, fault.reason)
            fault = None
        if not (reason := fault.reason if fault else _fault_on_weights(agreement(), way)):
            break
        refused.setdefault(reason, []).append(f"`{way}`")
    if not refused:
        return Choice(way)
    reasons = " ".join(f"Not {' or '.join(ways)}: {why}." for why, ways in refused.items())
    log.warning("This model takes a slower way, `%s`. %s", way, why_slow := cost(way) + reasons)
    return Choice(way, why_slow)


def writes_together(proof: Proof, way: str) -> bool:
    """Whether replies may share a batch."""
    fault = proof.fault(writing, way) if way in WAYS_THAT_WRITE else Fault(f"the way is `{way}`")
    if fault:
        # For `alone` it has been said, or was the user's wish.
        log.log(
            logging.INFO if way == "alone" else logging.WARNING,
            "Replies are written one at a time, which costs a pass for every token of each. Not in "
            "a batch: %s.",
            fault.reason,
        )
    return not fault


def _fault_on_weights(agreement: Agreement, way: str) -> str | None:
    try:
        error = agreement.error(way)
    except Exception as failure:
        return f"on the model itself it fails ({told(failure)})"
    found = f"differs by {error:.2g} from {agreement.reference}"
    # Written so that an error that is no number fails.
    if not error <= EXACT_TOLERANCE:
        rounding = 0.0
        for drawn in agreement.roundings():
            if error <= ROUNDINGS_ALLOWED * (rounding := max(rounding, drawn)):
                break
        found += f", which rounding moves by {rounding:.2g}"
        if not error <= ROUNDINGS_ALLOWED * rounding:
            return f"on the model itself it {found}"
    log.info("Using `%s`: it %s.", way, found)
    return None
