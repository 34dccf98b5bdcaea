"""The paper's own figures, always labelled as such, and where a study agrees with them."""

from typing import NamedTuple

import pandas as pd

from roleprobe.report.numbers import listed
from roleprobe.statistics.resampling import CHANCE

TITLE = (
    "Is Error-Awareness Role-Bound? Verifier-Trained Wrongness Probes Barely Transfer to a "
    "Model's Own Generation Errors"
)
SETTING = "Llama-3.1-8B-Instruct on 2,500 MMLU questions"
NUMBERS = {
    "within_verifier": "0.823 (0.812 to 0.834)",
    "within_generator": "0.746 (0.726 to 0.765)",
    "transfer_best": "0.603 (0.580 to 0.624)",
    "transfer_matched": "0.542",
    "reverse": "0.430 (0.414 to 0.446)",
    "chance_within": "0.492",
    "chance_transfer": "0.494",
    "gap": "0.143",
    "cosine": "-0.019 to 0.016",
    "generator_error_rate": "0.408",
    "verifier_accuracy": "0.710",
}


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
