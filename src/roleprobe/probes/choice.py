"""The layer that each fold chooses on its own training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roleprobe.probes.fits import CEILING, Key, LayerFits


@dataclass(frozen=True)
class Choice:
    by_fold: tuple[int, ...]
    layer: int
    """The most frequent one."""


def choose_layers(layers: Sequence[int], inner_auc: np.ndarray) -> Choice:
    """`inner_auc` is layers by folds. A tie in frequency goes to the higher mean."""
    merit = np.nan_to_num(inner_auc)
    chosen = merit.argmax(0)
    usual = max(range(len(layers)), key=lambda i: ((chosen == i).sum(), merit[i].mean()))
    return Choice(tuple(layers[index] for index in chosen), layers[usual])


def chooser(key: Key) -> Key:
    """The pair of roles whose layers a series takes. The joint probe takes the test role's."""
    return Key(key.test if key.train == "both" else key.train, key.test)


def layers_for(key: Key, fits: LayerFits) -> Choice:
    if key.control.startswith("shuffle"):
        matched = layers_for(CEILING, fits)
        return Choice((matched.layer,) * len(matched.by_fold), matched.layer)
    merits = [[fit.merit[chooser(key)] for fit in folds] for folds in fits.values()]
    return choose_layers(list(fits), np.array(merits))
