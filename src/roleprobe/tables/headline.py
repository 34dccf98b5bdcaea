"""The paper's quantities: the headline, the sweep over layers, the matrix and the cosine."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.probes.auc import auc
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.rows import Roles
from roleprobe.statistics.evidence import Evidence
from roleprobe.statistics.permutation import p_value
from roleprobe.statistics.resampling import interval, reading
from roleprobe.statistics.series import out_of_fold
from roleprobe.tables.cells import auc_cells, estimate, prefixed


def headline(evidence: Evidence) -> pd.DataFrame:
    matched, best = evidence.matched_layer, evidence.best_transfer_layer
    selected = evidence.choice(TRANSFER).layer
    aucs = {
        "within_verifier": (
            evidence.choice(WITHIN_VERIFIER).layer,
            evidence.nested(WITHIN_VERIFIER),
        ),
        "within_generator": (matched, evidence.nested(CEILING)),
        "transfer_best": (best, evidence.at(TRANSFER, best)),
        "transfer_selected": (selected, evidence.nested(TRANSFER)),
        "transfer_matched": (matched, evidence.at(TRANSFER, matched)),
        "reverse": (matched, evidence.at(REVERSE, matched)),
        "chance_within": (matched, evidence.chance(CEILING)),
        "chance_transfer": (matched, evidence.chance(TRANSFER)),
    }
    value = {signal: draws for signal, (_, draws) in aucs.items()}
    differences = {
        "gap": (best, value["within_generator"] - value["transfer_best"]),
        "gap_selected": (selected, value["within_generator"] - value["transfer_selected"]),
        "gap_matched": (matched, evidence.at(CEILING, matched) - value["transfer_matched"]),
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
    evidence: Evidence, roles: Roles, fits: Mapping[int, Sequence[FoldFits]]
) -> pd.DataFrame:
    records = []
    for key in (Key(train, test) for train in roles for test in roles):
        labels = roles[key.test].labels
        # The largest margin over the layers, in each permutation, allows for picking one.
        largest = np.max([found.null[key][1:] for found in evidence.layers.values()], 0)
        for layer, found in evidence.layers.items():
            scores, margins = out_of_fold(roles, fits[layer], key), found.null[key]
            records.append(
                auc_cells(key, layer, evidence.at(key, layer))
                | {
                    "auc_pooled": auc(scores, labels, np.zeros(len(labels))),
                    "p": p_value(margins[0], margins[1:]),
                    "p_corrected": p_value(margins[0], largest),
                }
            )
    return pd.DataFrame(records)


def transfer_matrix(sweep: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    return sweep[sweep["layer"] == evidence.matched_layer]


def cosine(directions: Sequence[Mapping], evidence: Evidence) -> pd.DataFrame:
    records = []
    for found in directions:
        correlation = evidence.layers[found["layer"]].correlation[TRANSFER]
        records.append({**found, **prefixed("score_correlation", interval(correlation))})
    return pd.DataFrame(records)
