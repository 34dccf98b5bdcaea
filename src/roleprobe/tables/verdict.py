"""`verdict.csv`: the verdict and its evidence."""

import pandas as pd

from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import interval, reading
from roleprobe.statistics.verdict import Findings, explained_by_confidence
from roleprobe.tables.cells import prefixed


def verdict_cells(aucs: ResampledAucs, questions: int) -> dict[str, object]:
    findings = Findings(*map(aucs.nested, (CEILING, WITHIN_VERIFIER, TRANSFER)))
    verdict = findings.verdict()
    residual = TRANSFER._replace(control="without_confidence")
    return {
        "verdict": verdict,
        **prefixed("share", findings.share()),
        **prefixed("transfer", interval(findings.transfer)),
        **prefixed("ceiling", interval(findings.ceiling)),
        **prefixed("within_verifier", interval(findings.verifier)),
        "layer": aucs.choice(TRANSFER).layer,
        **prefixed("verifier_at_layer", interval(aucs.at(WITHIN_VERIFIER, aucs.choice(TRANSFER)))),
        "inverted": reading(findings.transfer) == "inverted",
        "inverted_at_matched_layer": reading(aucs.at(TRANSFER, aucs.matched_layer)) == "inverted",
        "explained_by_confidence": explained_by_confidence(findings.transfer, aucs.nested(residual))
        if aucs.has(residual)
        else None,
        "roles_without_signal": " ".join(findings.silent_roles()),
        "questions": questions,
        "questions_needed": findings.questions_needed(questions)
        if verdict == "inconclusive"
        else None,
    }


def verdict_table(aucs: ResampledAucs, questions: int, controls: pd.DataFrame) -> pd.DataFrame:
    left_out = " ".join(controls.loc[controls["left_out"] != "", "control"])
    return pd.DataFrame([verdict_cells(aucs, questions) | {"controls_left_out": left_out}])
