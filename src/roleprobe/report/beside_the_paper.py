"""Where a study agrees with the paper, and how far the paper's plainest reading is from ours."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from roleprobe.files.csv_files import Tables
from roleprobe.report import paper
from roleprobe.report.numbers import listed, row_interval
from roleprobe.statistics.resampling import CHANCE


class Finding(NamedTuple):
    subject: str
    level: float
    paper_lies_above: bool
    above: str = "is above 0.5"
    below: str = "is below 0.5"

    def clause(self, is_above: bool) -> str:
        return f"{self.subject} {self.above if is_above else self.below}"


# By their signals in `paper.csv`.
FINDINGS = {
    "within_verifier": Finding("verifier → verifier", CHANCE, True),
    "within_generator": Finding("generator → generator", CHANCE, True),
    "gap": Finding("the best transfer", 0, True, "falls short of the ceiling", "beats the ceiling"),
    "transfer_best": Finding("the best transfer", CHANCE, True),
    "reverse": Finding("generator → verifier", CHANCE, False),
}
AGREES = "As in the paper, {}."
DISAGREES = "Against the paper, {}."
UNDECIDED = "The paper finds that {}, which this run does not show."


def agreement(plain: pd.DataFrame) -> list[str]:
    """A finding holds or fails only where the whole interval lies on one side."""
    clauses: dict[str, list[str]] = {AGREES: [], DISAGREES: [], UNDECIDED: []}
    rows = plain.set_index("signal")
    for signal, finding in FINDINGS.items():
        low, high = rows.loc[signal, ["low", "high"]]
        if low > finding.level or high < finding.level:
            is_above = low > finding.level
            outcome = AGREES if is_above == finding.paper_lies_above else DISAGREES
        else:
            is_above, outcome = finding.paper_lies_above, UNDECIDED
        clauses[outcome].append(finding.clause(is_above))
    return [outcome.format(listed(own)) for outcome, own in clauses.items() if own]


def two_readings(tables: Tables) -> Iterator[str]:
    plain, ours = tables["paper"].set_index("signal"), tables["verdict"].iloc[0]
    transfer, ceiling = (plain.loc[name] for name in ("transfer_best", "within_generator"))
    yield (
        f"On the same scores, the plainest reading puts transfer at {transfer['value']:.3f} (layer "
        f"{transfer['layer']:.0f}), and the verdict at {ours['transfer']:.3f} (layer "
        f"{ours['layer']:.0f})."
    )
    if min(ceiling["low"], ours["ceiling_low"]) > CHANCE:
        share = max(transfer["value"] - CHANCE, 0) / (ceiling["value"] - CHANCE)
        yield (
            f"That is a share of {share:.0%} against {row_interval(ours, 'share', '.0%')}; the "
            f"paper's own numbers give {paper.SHARE}."
        )
    sweep = tables["layer_sweep"].query("train_role == 'verifier' and test_role == 'generator'")
    moved = (sweep["auc_pooled"] - sweep["auc"]).abs().max()
    yield f"Pooling the folds alone moves a layer's transfer by up to {moved:.3f}."
