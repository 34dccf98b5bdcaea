"""The paper's quantities: the headline, the sweep over layers, the matrix and the cosine."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.findings.cells import auc_cells, estimate, prefixed
from roleprobe.probes.auc import auc
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.rows import Splits, by_split
from roleprobe.statistics.permutation import p_value
from roleprobe.statistics.resampled_aucs import Choice, ResampledAucs
from roleprobe.statistics.resampling import interval, reading
from roleprobe.statistics.series import out_of_fold

PAIRED = WITHIN_VERIFIER._replace(control="paired")


def headline(aucs: ResampledAucs) -> pd.DataFrame:
    matched, best = aucs.matched_layer, aucs.best_transfer_layer
    selected, verdicts = aucs.choice(TRANSFER), aucs.verdict_layers
    ceiling, forward = aucs.nested(CEILING), aucs.at(TRANSFER, matched)
    reverse = aucs.at(REVERSE, matched)

    def level(signal: str, layers: int | Choice, draws: np.ndarray) -> dict[str, object]:
        return difference(signal, layers, draws) | {"reading": reading(draws)}

    def difference(signal: str, layers: int | Choice, draws: np.ndarray) -> dict[str, object]:
        choice = Choice((layers,), layers) if isinstance(layers, int) else layers
        cells = {"signal": signal, "layer": choice.layer, **estimate(draws)}
        return cells | {"reading": "", "layers": choice.listed}

    return pd.DataFrame(
        [
            level("within_verifier", verdicts, aucs.nested(WITHIN_VERIFIER)),
            level("within_generator", aucs.choice(CEILING), ceiling),
            level("transfer_best", best, aucs.at(TRANSFER, best)),
            level("transfer_selected", selected, aucs.nested(TRANSFER)),
            level("transfer_matched", matched, forward),
            level("reverse", matched, reverse),
            level("chance_within", matched, aucs.chance(CEILING)),
            level("chance_transfer", matched, aucs.chance(TRANSFER)),
            difference("gap", best, ceiling - aucs.at(TRANSFER, best)),
            difference("gap_selected", selected, ceiling - aucs.nested(TRANSFER)),
            difference("gap_matched", matched, aucs.at(CEILING, matched) - forward),
            difference("asymmetry", matched, forward - reverse),
            level("transfer_verdict", verdicts, aucs.at(TRANSFER, verdicts)),
            level("paired_accuracy", verdicts, aucs.at(PAIRED, verdicts)),
        ]
    )


def layer_sweep(
    aucs: ResampledAucs, splits: Splits, fits: Mapping[int, Sequence[FoldFits]]
) -> pd.DataFrame:
    records = []
    for key in (key for key in next(iter(fits.values()))[0].scores if not key.control):
        # The largest margin over the layers, in each permutation, allows for picking one.
        largest = np.max([found.null[key][1:] for found in aucs.layers.values()], 0)
        paired = key._replace(control="paired")
        for layer, found in aucs.layers.items():
            margins = found.null[key]
            band = aucs.permuted_band(layer) if key == TRANSFER else (np.nan, np.nan)
            records.append(
                auc_cells(key, layer, aucs.at(key, layer))
                | {
                    "auc_pooled": _pooled(splits, fits[layer], key),
                    "p": p_value(margins[0], margins[1:]),
                    "p_corrected": p_value(margins[0], largest),
                    "paired_accuracy": aucs.at(paired, layer)[0] if aucs.has(paired) else np.nan,
                }
                | dict(zip(("null_low", "null_high"), band, strict=True))
            )
    return pd.DataFrame(records)


def transfer_matrix(
    sweep: pd.DataFrame, aucs: ResampledAucs, ladder: Collection[str] = ()
) -> pd.DataFrame:
    on_ladder = sweep[["train_role", "test_role"]].isin(list(ladder)).any(axis=1)
    return sweep[(sweep["layer"] == aucs.matched_layer) & ~on_ladder]


def cosine(cosines: Mapping[int, Mapping], aucs: ResampledAucs) -> pd.DataFrame:
    return pd.DataFrame(
        {"layer": layer, **found}
        | prefixed("score_correlation", interval(aucs.layers[layer].correlation[TRANSFER]))
        for layer, found in cosines.items()
    )


def _pooled(splits: Splits, fits: Sequence[FoldFits], key: Key) -> float:
    labels = splits[0][key.test].labels
    draws = (out_of_fold(roles, own, key) for roles, own in by_split(splits, fits))
    return float(np.mean([auc(scores, labels, np.zeros(len(labels))) for scores in draws]))
