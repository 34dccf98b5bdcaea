"""The paper's quantities: the headline, the sweep over layers, the matrix and the cosine."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.probes.auc import auc
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.rows import Roles
from roleprobe.statistics.permutation import p_value
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import interval, reading
from roleprobe.statistics.series import out_of_fold
from roleprobe.tables.cells import auc_cells, estimate, prefixed


def headline(resampled_aucs: ResampledAucs) -> pd.DataFrame:
    matched, best = resampled_aucs.matched_layer, resampled_aucs.best_transfer_layer
    selected = resampled_aucs.choice(TRANSFER).layer
    aucs = {
        "within_verifier": (
            resampled_aucs.choice(WITHIN_VERIFIER).layer,
            resampled_aucs.nested(WITHIN_VERIFIER),
        ),
        "within_generator": (matched, resampled_aucs.nested(CEILING)),
        "transfer_best": (best, resampled_aucs.at(TRANSFER, best)),
        "transfer_selected": (selected, resampled_aucs.nested(TRANSFER)),
        "transfer_matched": (matched, resampled_aucs.at(TRANSFER, matched)),
        "reverse": (matched, resampled_aucs.at(REVERSE, matched)),
        "chance_within": (matched, resampled_aucs.chance(CEILING)),
        "chance_transfer": (matched, resampled_aucs.chance(TRANSFER)),
    }
    value = {signal: draws for signal, (_, draws) in aucs.items()}
    differences = {
        "gap": (best, value["within_generator"] - value["transfer_best"]),
        "gap_selected": (selected, value["within_generator"] - value["transfer_selected"]),
        "gap_matched": (matched, resampled_aucs.at(CEILING, matched) - value["transfer_matched"]),
        "asymmetry": (matched, value["transfer_matched"] - value["reverse"]),
    }
    return pd.DataFrame(
        {
            "signal": signal,
            "layer": layer,
            **estimate(draws),
            "reading": reading(draws) if signal in aucs else "",
        }
        for signal, (layer, draws) in (aucs | differences).items()
    )


def layer_sweep(
    resampled_aucs: ResampledAucs, roles: Roles, fits: Mapping[int, Sequence[FoldFits]]
) -> pd.DataFrame:
    records = []
    for key in (Key(train, test) for train in roles for test in roles):
        labels = roles[key.test].labels
        # The largest margin over the layers, in each permutation, allows for picking one.
        largest = np.max([found.null[key][1:] for found in resampled_aucs.layers.values()], 0)
        for layer, found in resampled_aucs.layers.items():
            scores, margins = out_of_fold(roles, fits[layer], key), found.null[key]
            records.append(
                auc_cells(key, layer, resampled_aucs.at(key, layer))
                | {
                    "auc_pooled": auc(scores, labels, np.zeros(len(labels))),
                    "p": p_value(margins[0], margins[1:]),
                    "p_corrected": p_value(margins[0], largest),
                }
            )
    return pd.DataFrame(records)


def transfer_matrix(sweep: pd.DataFrame, resampled_aucs: ResampledAucs) -> pd.DataFrame:
    return sweep[sweep["layer"] == resampled_aucs.matched_layer]


def cosine(directions: Sequence[Mapping], resampled_aucs: ResampledAucs) -> pd.DataFrame:
    records = []
    for found in directions:
        correlation = resampled_aucs.layers[found["layer"]].correlation[TRANSFER]
        records.append({**found, **prefixed("score_correlation", interval(correlation))})
    return pd.DataFrame(records)
