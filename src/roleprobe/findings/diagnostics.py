"""The warning that the controls can raise."""

import pandas as pd

from roleprobe.extraction.behaviour import (
    LEAST_VALID_PROBABILITY,
    behaviour_warnings,
    measures,
    ungraded_counts,
)

__all__ = ["LEAST_VALID_PROBABILITY", "behaviour_warnings", "measures", "ungraded_counts"]

MOST_CANDIDATE_AUC = 0.6


def control_warnings(controls: pd.DataFrame) -> dict[str, str]:
    shortcut = controls.set_index("control").loc["candidate_text", "auc"]
    if not shortcut > MOST_CANDIDATE_AUC:
        return {}
    return {
        "candidate_text": f"The verifier's candidate gives its label away: its text alone reaches "
        f"an AUC of {shortcut:.2f}, so the verifier's probe may read form, not truth. Balance the "
        "gold letters, or use questions whose answers look alike."
    }
