"""Transfer by subject."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from roleprobe.findings.cells import estimate
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.auc import count_pairs, ratio
from roleprobe.probes.fits import TRANSFER
from roleprobe.probes.rows import fold_count
from roleprobe.statistics.permutation import null_margins, p_value, permuted_labels
from roleprobe.statistics.resampling import interval, reading
from roleprobe.statistics.series import out_of_fold

# With fewer of either class, most resamples give 0 or 1 and an interval is no guide.
LEAST_FOR_INTERVAL = 5


def subjects(evidence: Evidence) -> pd.DataFrame:
    roles, counts, settings = evidence.roles, evidence.counts, evidence.resampling
    rows, choice = roles["generator"], evidence.choice(TRANSFER)
    scores = out_of_fold(roles, evidence.fits_at(choice)[: fold_count(roles)], TRANSFER)
    names = np.array([name or "(none)" for name in rows.column("subject")])
    records = []
    for name in np.unique(names):
        own = names == name
        labels, folds, units = rows.labels[own], rows.folds[own], rows.units[own]
        draws = ratio(count_pairs(scores[own], labels, folds, counts[units]))
        margins = null_margins(
            scores[own], permuted_labels(labels, units, folds, settings), folds, refitted=False
        )
        errors = int(labels.sum())
        reason = _reason(errors, len(labels) - errors, draws)
        if reason:
            draws[1:] = np.nan
        records.append(
            {"subject": name, "questions": len(labels), "errors": errors, "layer": choice.layer}
            | estimate(draws, "auc")
            | {"reading": "" if reason else reading(draws)}
            | {"p": p_value(margins[0], margins[1:]), "p_corrected": np.nan, "reason": reason}
        )
    table = pd.DataFrame(records)
    tested = table["p"].notna()
    table.loc[tested, "p_corrected"] = false_discovery_control(table.loc[tested, "p"])
    return table


def _reason(errors: int, right: int, draws: np.ndarray) -> str:
    if not errors or not right:
        return f"no AUC: every answer is {'wrong' if errors else 'right'}"
    if np.isnan(draws[0]):
        return "no AUC: no fold holds both a right and a wrong answer"
    if min(errors, right) < LEAST_FOR_INTERVAL:
        return f"no interval: fewer than {LEAST_FOR_INTERVAL} right or wrong answers"
    _, low, high = interval(draws)
    if low == high:
        return "no interval: the resamples all give the same AUC"
    return ""
