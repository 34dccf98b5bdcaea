"""`verdict.csv` and `shortcuts.csv`: the verdict, its obstacle and its evidence."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate, prefixed
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER
from roleprobe.statistics.ladder import UNKNOWN, climb, largest_loss, obstacle, self_verifier_share
from roleprobe.statistics.resampled_aucs import Choice, ResampledAucs
from roleprobe.statistics.resampling import CHANCE, interval, reading
from roleprobe.statistics.shortcuts import tested_shortcuts
from roleprobe.statistics.verdict import Findings

SHORTCUT_COLUMNS = [
    *("shortcut", "layer", "auc", "low", "high", "fall", "fall_low", "fall_high"),
    *("explains", "explains_part", "meaning"),
]


def verdict_cells(aucs: ResampledAucs, ladder: Collection[str] = ()) -> dict[str, object]:
    layers, matched, findings = aucs.verdict_layers, aucs.matched_layer, _findings(aucs)
    verdict = findings.verdict()
    tested = list(tested_shortcuts(aucs))
    shortcuts = dict.fromkeys(found.feature for found in tested if found.explains)
    parts = dict.fromkeys(
        f.feature for f in tested if f.explains_part and f.feature not in shortcuts
    )
    knows_confidence = any(found.feature == "confidence" for found in tested)
    null_low, null_high = aucs.permuted_band(layers)
    climbed, judging_itself = climb(aucs, ladder), self_verifier_share(aucs)
    lost_at = largest_loss(climbed)
    return {
        "verdict": verdict,
        "obstacle": obstacle(aucs, ladder, verdict),
        "shortcuts": " ".join(shortcuts),
        "partial_shortcuts": " ".join(parts),
        **prefixed("share", findings.share()),
        **prefixed("transfer", interval(findings.transfer)),
        **prefixed("ceiling", interval(findings.ceiling)),
        **prefixed("within_verifier", interval(findings.verifier)),
        "layer": layers.layer,
        "layers": layers.listed,
        **prefixed("verifier_at_layer", interval(findings.verifier)),
        "lost_at": " ".join(lost_at.spans) if lost_at else "",
        **prefixed("loss", climbed.loss(lost_at.step) if lost_at else UNKNOWN),
        **prefixed("self_verifier_share", judging_itself.interval() if judging_itself else UNKNOWN),
        "null_low": null_low,
        "null_high": null_high,
        "beats_null": bool(findings.transfer[0] > null_high),
        "inverted": _is_inverted(aucs, layers),
        "inverted_at_matched_layer": _is_inverted(aucs, matched),
        "explained_by_confidence": "confidence" in shortcuts if knows_confidence else None,
        "roles_without_signal": " ".join(findings.silent_roles()),
    }


def verdict_table(
    aucs: ResampledAucs, questions: int, controls: pd.DataFrame, ladder: Collection[str] = ()
) -> pd.DataFrame:
    cells = verdict_cells(aucs, ladder)
    undecided = cells["verdict"] == "inconclusive"
    cells |= {
        "questions": questions,
        "questions_needed": _findings(aucs).questions_needed(questions) if undecided else None,
        "controls_left_out": " ".join(controls.loc[controls["left_out"] != "", "control"]),
    }
    return pd.DataFrame([cells])


def shortcut_table(aucs: ResampledAucs) -> pd.DataFrame:
    records = [
        {"shortcut": found.feature, "layer": aucs.verdict_layers.layer}
        | estimate(found.transfer, "auc")
        | prefixed("fall", interval(found.fall))
        | {
            "explains": found.explains,
            "explains_part": found.explains_part,
            "meaning": found.meaning,
        }
        for found in tested_shortcuts(aucs)
    ]
    return pd.DataFrame(records, columns=SHORTCUT_COLUMNS)


def _findings(aucs: ResampledAucs) -> Findings:
    ceiling, verifier = map(aucs.nested, (CEILING, WITHIN_VERIFIER))
    return Findings(ceiling, verifier, aucs.at(TRANSFER, aucs.verdict_layers))


def _is_inverted(aucs: ResampledAucs, layers: int | Choice) -> bool:
    """Below 0.5 is not enough: a probe that has learnt nothing can land there too."""
    transfer = aucs.at(TRANSFER, layers)
    works_at_home = interval(aucs.at(WITHIN_VERIFIER, layers))[1] > CHANCE
    below_null = np.less(transfer[0], aucs.permuted_band(layers)[0])
    return bool(reading(transfer) == "inverted" and works_at_home and below_null)
