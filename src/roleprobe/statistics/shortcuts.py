"""Whether something plainer than wrongness explains the transfer away."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from roleprobe.probes.fits import TRANSFER
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import CHANCE, interval

# By the name of a series in which the feature is held fixed: the feature, and how it is held.
HELD_FIXED = {
    "same_letter": ("letter", "Among rows with the same chosen letter"),
    "within_subject": ("subject", "Among rows of the same subject"),
    "same_length": ("length", "Among rows in the same tenth by prompt length"),
    "same_confidence": ("confidence", "Among rows in the same tenth by top probability"),
    "without_confidence": ("confidence", "With top probability, margin and entropy regressed out"),
}
# A feature explains a transfer when less than this share of its margin is left without it.
MOST_LEFT = 1 / 3
# With less than this left, it explains a part that the verdict's sentence must own up to.
MOST_LEFT_OF_A_PART = 2 / 3


class Shortcut(NamedTuple):
    feature: str
    meaning: str
    transfer: np.ndarray
    """With the feature held fixed."""
    fall: np.ndarray
    explains: bool
    explains_part: bool


def tested_shortcuts(aucs: ResampledAucs) -> Iterator[Shortcut]:
    """Those that the rows allow, at the verdict's layers."""
    layers = aucs.verdict_layers
    transfer = aucs.at(TRANSFER, layers)
    for control, (feature, meaning) in HELD_FIXED.items():
        if aucs.has(key := TRANSFER._replace(control=control)):
            left = aucs.at(key, layers)
            whole = explains_away(transfer, left)
            # A regression takes a part of any true signal with it, if confidence tracks the errors.
            is_stratified = control != "without_confidence"
            part = is_stratified and explains_away(transfer, left, MOST_LEFT_OF_A_PART)
            yield Shortcut(feature, meaning, left, transfer - left, whole, part and not whole)


def explains_away(
    transfer: np.ndarray, held_fixed: np.ndarray, most_left: float = MOST_LEFT
) -> bool:
    """Transfer is real, falls when the feature is held fixed, and little of it is left."""
    is_real = interval(transfer)[1] > CHANCE
    falls = interval(transfer - held_fixed)[1] > 0
    left = held_fixed[0] - CHANCE
    return bool(is_real and falls and left < most_left * (transfer[0] - CHANCE))
