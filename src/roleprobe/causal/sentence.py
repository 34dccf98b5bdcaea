"""What the causal test found, in one sentence."""

import math
from typing import Any

import pandas as pd

from roleprobe.causal.effects import BROKEN, INSIDE, RAISES, REVERSED, UNSURE
from roleprobe.findings.diagnostics import LEAST_VALID_PROBABILITY

SET_AGAINST_NULL = {
    RAISES: "which beats the null directions",
    REVERSED: "which beats the null directions but in the opposite sense",
    INSIDE: "which is no more than null directions do",
    UNSURE: "which is not shown to differ from 0",
}


def causal_sentence(table: pd.DataFrame, layer: int | None = None) -> str:
    """About `layer` where it was tested, and else about the first that was."""
    layer = layer if layer in set(table["layer"]) else table["layer"].iloc[0]
    added = table[(table["layer"] == layer) & (table["intervention"] == "add")]
    rows: Any = added.set_index(["direction", "test_role"]).to_dict("index")
    across, own = rows["verifier", "forced_answer"], rows["forced_answer", "forced_answer"]
    text = f"In the causal test at layer {layer}, adding the verifier's direction "
    if across["reading"] == BROKEN:
        return text + (
            "in the model's own turn breaks the model (the probability on valid answers falls from "
            f"{across['unsteered_valid_probability']:.2f} to {across['valid_probability']:.2f}), "
            "so there is no effect and no share."
        )
    text += (
        f"moves the model's doubt of an answer in its own turn by {across['effect']:+.2f} in "
        f"log-odds (95% interval {across['low']:+.2f} to {across['high']:+.2f}), "
        f"{SET_AGAINST_NULL[across['reading']]}; "
    )
    if own["reading"] == RAISES:
        text += (
            f"that is a share of {across['share']:.2f} ({_bounds(across)}) "
            "of what that turn's own direction does"
        )
    else:
        text += f"that turn's own direction {_failure(own['reading'])}, so there is no share"
    if (at_home := rows["verifier", "verifier"]["reading"]) != RAISES:
        text += f"; while the model judges, the verifier's direction {_failure(at_home)}"
    if (valid := own["unsteered_valid_probability"]) < LEAST_VALID_PROBABILITY:
        text += (
            f" (after the continuation, only {valid:.0%} of the probability is on valid answers)"
        )
    return text + "."


def _bounds(row: dict[str, Any]) -> str:
    low, high = row["share_low"], row["share_high"]
    return f"{low:.2f} to {high:.2f}" if math.isfinite(high - low) else "with no bound"


def _failure(reading: str) -> str:
    failures = {BROKEN: BROKEN, REVERSED: "works in the opposite sense"}
    return failures.get(reading, "does not beat the null")
