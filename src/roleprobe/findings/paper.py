"""`paper.csv`: the paper's quantities in the plainest reading of its method.

AUCs are pooled over the folds, the bootstrap is not widened, and every layer is the best one on
the test scores. With several draws of the folds, the first is used. Shuffled labels are
fitted at the headline's matched layer only.
"""

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.auc import auc, count_pairs, ratio
from roleprobe.probes.controls import SHUFFLES
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, Key
from roleprobe.probes.rows import fold_count
from roleprobe.statistics.series import out_of_fold


def paper(evidence: Evidence) -> pd.DataFrame:
    roles, counts, folds = evidence.roles, evidence.counts, fold_count(evidence.roles)

    def series(key: Key, layer: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        fits = evidence.control_fits if key.control else evidence.fits[layer]
        labels = roles[key.test].labels
        return out_of_fold(roles, fits[:folds], key), labels, np.zeros(len(labels))

    def pooled(key: Key, layer: int) -> tuple[int, np.ndarray]:
        return layer, ratio(count_pairs(*series(key, layer), counts[roles[key.test].units]))

    def best(key: Key) -> tuple[int, np.ndarray]:
        return pooled(key, max(evidence.fits, key=lambda layer: auc(*series(key, layer))))

    def chance(key: Key) -> tuple[int, np.ndarray]:
        layer = evidence.matched_layer
        shuffles = [key._replace(control=f"shuffle_{index}") for index in range(SHUFFLES)]
        return layer, np.mean([pooled(shuffle, layer)[1] for shuffle in shuffles], 0)

    matched, ceiling = best(CEILING)
    transfer_layer, transfer = best(TRANSFER)
    forward, reverse = pooled(TRANSFER, matched), pooled(REVERSE, matched)
    signals = {
        "within_verifier": best(WITHIN_VERIFIER),
        "within_generator": (matched, ceiling),
        "transfer_best": (transfer_layer, transfer),
        "transfer_matched": forward,
        "reverse": reverse,
        "chance_within": chance(CEILING),
        "chance_transfer": chance(TRANSFER),
        "gap": (transfer_layer, ceiling - transfer),
        "asymmetry": (matched, forward[1] - reverse[1]),
    }
    return pd.DataFrame(
        {"signal": signal, "layer": layer, **estimate(draws)}
        for signal, (layer, draws) in signals.items()
    )
