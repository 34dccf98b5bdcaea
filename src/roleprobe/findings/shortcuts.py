"""`shortcuts.csv`: whether something plainer than wrongness explains the transfer."""

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate, interval_columns, listed, prefixed
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.fits import TRANSFER, WITHIN_VERIFIER
from roleprobe.probes.rows import Rows
from roleprobe.statistics.resampling import CHANCE, interval
from roleprobe.statistics.series import quantile_of

MEANINGS = {
    "letter": "Among rows with the same chosen letter",
    "subject": "Among rows of the same subject",
    "length": "Among rows in the same tenth by prompt length",
    "confidence": "Among rows in the same tenth by top probability",
}
QUANTILES = 10
# A feature explains a transfer away when less than this share of its margin is shown to be left.
MOST_LEFT = 0.5
COLUMNS = [
    *("shortcut", "layer", "layers", "auc", "low", "high", *interval_columns("fall")),
    *("explains", "explains_part", "meaning"),
]


def shortcuts(evidence: Evidence) -> pd.DataFrame:
    """Those that the rows allow, over the verifier's tied layers."""
    layers, records = evidence.tied("verifier"), []
    transfer, layer = evidence.over(TRANSFER, layers), evidence.choice(WITHIN_VERIFIER).layer
    for feature, strata in strata_of(evidence.roles["generator"]).items():
        left = np.mean([evidence.within(TRANSFER, strata, k) for k in layers], 0)
        records.append(
            {"shortcut": feature, "layer": layer, "layers": listed(layers)}
            | estimate(left, "auc")
            | prefixed("fall", interval(transfer - left))
            | explained(transfer, left)
            | {"meaning": MEANINGS[feature]}
        )
    return pd.DataFrame(records, columns=COLUMNS)


def explained(transfer: np.ndarray, left: np.ndarray) -> dict[str, bool]:
    """`left` is the transfer among rows that are equal in the feature."""
    value, low, _ = interval(transfer)
    is_real = low > CHANCE
    whole = is_real and interval(left)[2] - CHANCE < MOST_LEFT * (value - CHANCE)
    falls = is_real and interval(transfer - left)[1] > 0
    return {"explains": whole, "explains_part": falls and not whole}


def strata_of(generator: Rows) -> dict[str, np.ndarray]:
    """For each feature that the rows have, a number that is equal where the feature is."""
    strata = {}
    if (letters := _chosen_letters(generator)) is not None:
        strata["letter"] = np.unique(letters, return_inverse=True)[1]
    if generator.has("subject") and len(set(generator.column("subject"))) > 1:
        strata["subject"] = np.unique(generator.column("subject"), return_inverse=True)[1]
    for feature, column in (("length", "prompt_length"), ("confidence", "top_probability")):
        if generator.has(column):
            strata[feature] = quantile_of(generator.column(column), QUANTILES)
    return strata


def _chosen_letters(generator: Rows) -> np.ndarray | None:
    """Another program's files may name the letter as the candidate, and not count the options."""
    name = next((name for name in ("answer", "candidate") if generator.has(name)), None)
    if name is None:
        return None
    answers = generator.column(name)
    if generator.has("options"):
        return answers if generator.column("options").all() else None
    return answers if all(len(answer) == 1 and answer.isalpha() for answer in answers) else None
