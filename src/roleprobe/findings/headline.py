"""The paper's quantities: the headline, the sweep over layers, the matrix and the cosine."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.findings.cells import auc_cells, estimate, listed, prefixed
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.auc import auc
from roleprobe.probes.choice import Choice
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.rows import Roles, by_split
from roleprobe.statistics.permutation import p_value
from roleprobe.statistics.resampling import interval, paired_tally, reading
from roleprobe.statistics.series import out_of_fold


def headline(evidence: Evidence) -> pd.DataFrame:
    at, matched = evidence.at, evidence.matched_layer
    # Picked on the test scores, as the paper does.
    best = max(evidence.fits, key=lambda layer: at(TRANSFER, layer)[0])
    selected, verifiers = evidence.choice(TRANSFER), evidence.choice(WITHIN_VERIFIER)
    ceiling, forward, reverse = (
        evidence.nested(CEILING),
        at(TRANSFER, matched),
        at(REVERSE, matched),
    )
    tied = evidence.tied("verifier")

    def level(signal: str, layers: int | Choice, draws: np.ndarray) -> dict[str, object]:
        return difference(signal, layers, draws) | {"reading": reading(draws)}

    def difference(signal: str, layers: int | Choice, draws: np.ndarray) -> dict[str, object]:
        choice = Choice((layers,), layers) if isinstance(layers, int) else layers
        cells = {"signal": signal, "layer": choice.layer, **estimate(draws)}
        return cells | {"reading": "", "layers": listed(choice.by_fold)}

    paired = _paired(evidence, WITHIN_VERIFIER, verifiers)
    return pd.DataFrame(
        [
            level("within_verifier", verifiers, evidence.nested(WITHIN_VERIFIER)),
            level("within_generator", evidence.choice(CEILING), ceiling),
            level("transfer_best", best, at(TRANSFER, best)),
            level("transfer_selected", selected, evidence.nested(TRANSFER)),
            level("transfer_matched", matched, forward),
            level("reverse", matched, reverse),
            level("chance_within", matched, evidence.chance(CEILING)),
            level("chance_transfer", matched, evidence.chance(TRANSFER)),
            difference("gap", best, ceiling - at(TRANSFER, best)),
            difference("gap_selected", selected, ceiling - evidence.nested(TRANSFER)),
            difference("gap_matched", matched, at(CEILING, matched) - forward),
            difference("asymmetry", matched, forward - reverse),
            level("transfer_verdict", verifiers.layer, evidence.over(TRANSFER, tied))
            | {"layers": listed(tied)},
            level("paired_accuracy", verifiers, paired + evidence.luck_of_choice(WITHIN_VERIFIER)),
        ]
    )


def layer_sweep(evidence: Evidence) -> pd.DataFrame:
    records = []
    for key in evidence.pairs:
        # The largest margin over the layers, in each permutation, allows for picking one.
        largest = np.max([found.null[key][1:] for found in evidence.resampled.values()], 0)
        for layer, found in evidence.resampled.items():
            margins = found.null[key]
            band = evidence.permuted_band([layer]) if key == TRANSFER else (np.nan, np.nan)
            paired = _paired(evidence, key, layer)[0] if key.test == "verifier" else np.nan
            records.append(
                auc_cells(key, layer, evidence.at(key, layer))
                | {
                    "auc_pooled": _pooled(evidence, key, layer),
                    "p": p_value(margins[0], margins[1:]),
                    "p_corrected": p_value(margins[0], largest),
                    "paired_accuracy": paired,
                }
                | dict(zip(("null_low", "null_high"), band, strict=True))
            )
    return pd.DataFrame(records)


def transfer_matrix(evidence: Evidence) -> pd.DataFrame:
    sweep = evidence.table("layer_sweep")
    on_ladder = sweep[["train_role", "test_role"]].isin(list(evidence.ladder)).any(axis=1)
    return sweep[(sweep["layer"] == evidence.matched_layer) & ~on_ladder]


def cosine(cosines: Mapping[int, Mapping], evidence: Evidence) -> pd.DataFrame:
    return pd.DataFrame(
        {"layer": layer, **found}
        | prefixed("score_correlation", interval(evidence.resampled[layer].correlation[TRANSFER]))
        for layer, found in cosines.items()
    )


def _paired(evidence: Evidence, key: Key, layers: int | Choice) -> np.ndarray:
    def count(roles: Roles, fits: Sequence[FoldFits]) -> np.ndarray:
        scores = out_of_fold(roles, fits, key)
        return paired_tally(scores, roles[key.test], evidence.counts, len(fits))

    return evidence.counted(count, layers, evidence.noise(key, layers))


def _pooled(evidence: Evidence, key: Key, layer: int) -> float:
    labels, draws = evidence.roles[key.test].labels, by_split(evidence.splits, evidence.fits[layer])
    series = (out_of_fold(roles, own, key) for roles, own in draws)
    return float(np.mean([auc(scores, labels, np.zeros(len(labels))) for scores in series]))
