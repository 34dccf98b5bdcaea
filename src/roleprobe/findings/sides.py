"""`sides.csv`: where the model and the answer key disagree, whose side the probe is on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate, listed
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.rows import Roles, Rows
from roleprobe.prompts.ladder_names import AT_CANDIDATE, FORCED_ANSWER, OWN_ANSWER
from roleprobe.statistics.resampled_aucs import Count
from roleprobe.statistics.resampling import CHANCE, tally
from roleprobe.statistics.series import out_of_fold, quantile_of

# By probe and planted rows: the role in which that probe meets the model's own answer.
OWN_ROLES = {
    Key("verifier", "verifier"): "self_verifier",
    Key(AT_CANDIDATE, FORCED_ANSWER): OWN_ANSWER,
}
THIRDS = ("unsure", "middle", "sure")
# A probe with no signal can seem to take a side, such as through the letter.
LEAST_KNOWN = 0.6
# Resamples of fewer are too alike: seven errors would give a side to one coin in eight.
LEAST_COUNTED = 20
COLUMNS = ["train_role", "test_role", "measure", "value", "low", "high", "layers", "count"]

Measure = tuple[str, Count, int]
"""Its name, how it is counted, and on how many questions or errors."""


def sides(evidence: Evidence) -> pd.DataFrame:
    records = []
    for key, own_role in OWN_ROLES.items():
        if not evidence.has_rungs(key.train, key.test):
            continue
        layers, measures = evidence.tied(key.train), list(_aucs(evidence, key))
        if evidence.has_rungs(own_role):
            measures += _preferences(evidence, key, own_role)
        for measure, count, size in measures:
            # Only the labels of the questions that are counted tie the folds' errors together.
            part = min(1, size / len(evidence.counts))
            by_layer = [evidence.counted(count, k, part * evidence.noise(key, k)) for k in layers]
            draws = np.mean(by_layer, 0)
            records.append(
                {"train_role": key.train, "test_role": key.test, "measure": measure}
                | estimate(draws if size >= LEAST_COUNTED else draws[:1])
                | {"layers": listed(layers), "count": size}
            )
    return pd.DataFrame(records, columns=COLUMNS)


def of_the_verifier(table: pd.DataFrame) -> pd.DataFrame:
    """By measure. One that the study does not allow has no numbers."""
    own = table[table["train_role"] == "verifier"].set_index("measure")
    return own.reindex(["auc_known", "sides_with_model"])[["value", "low", "high"]]


def sides_with(table: pd.DataFrame) -> str:
    (_, known_low, _), (_, low, high) = of_the_verifier(table).to_numpy()
    if not known_low > LEAST_KNOWN:
        return "unknown"
    return "model" if low > CHANCE else "key" if high < CHANCE else "unknown"


def _aucs(evidence: Evidence, key: Key) -> Iterator[Measure]:
    generator, ids = evidence.roles["generator"], evidence.roles[key.test].keys("question_id")
    for label, measure in enumerate(("auc_known", "auc_missed")):
        answered = set(generator.column("question_id")[generator.labels == label])
        kept = np.array([name in answered for (name,) in ids])

        def count(roles: Roles, fits: Sequence[FoldFits], kept: np.ndarray = kept) -> np.ndarray:
            rows = Rows(roles[key.test].table.filter(kept))
            return tally(out_of_fold(roles, fits, key)[kept], rows, evidence.counts, len(fits))

        if kept.any():
            yield measure, count, len(set(evidence.roles[key.test].column("question_id")[kept]))


def _preferences(evidence: Evidence, key: Key, own_role: str) -> Iterator[Measure]:
    planted, own = evidence.roles[key.test], evidence.roles[own_role]
    right = np.flatnonzero(planted.labels == 0)
    gold_row = dict(zip(planted.column("question_id")[right], right, strict=True))
    golds = np.array([gold_row.get(name, -1) for name in own.column("question_id")])
    errors = np.flatnonzero((own.labels == 1) & (golds >= 0))
    groups = {"sides_with_model": errors}
    generator = evidence.roles["generator"]
    if generator.has("top_probability"):
        confidence = own.paired_values(generator, "top_probability")
        if confidence is not None and len(errors):
            thirds = quantile_of(confidence[errors], len(THIRDS))
            groups |= {f"sides_with_model_{n}": errors[thirds == i] for i, n in enumerate(THIRDS)}
    for measure, rows in groups.items():

        def count(roles: Roles, fits: Sequence[FoldFits], rows: np.ndarray = rows) -> np.ndarray:
            answer = out_of_fold(roles, fits, Key(key.train, own_role))[rows]
            gold = out_of_fold(roles, fits, key)[golds[rows]]
            wins = (1 + np.sign(gold - answer)) / 2
            return np.array([[wins, np.ones(len(rows))] @ evidence.counts[own.units[rows]]])

        if len(rows):
            yield measure, count, len(rows)
