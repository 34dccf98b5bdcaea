"""What the causal test found, in one sentence."""

import math
from typing import Any

import pandas as pd

from roleprobe.causal.tables import (
    BROKEN,
    INSIDE,
    OFF_FORMAT,
    OTHER_SIGN,
    RAISES,
    REVERSED,
    UNSURE,
    has_share,
)
from roleprobe.extraction.behaviour import LEAST_VALID_PROBABILITY

AGAINST_NULL = {
    RAISES: "beats the null",
    REVERSED: "beats the null in the opposite sense",
    INSIDE: "does not beat the null",
    OTHER_SIGN: "has the other sign on the questions of the null",
    UNSURE: "is not shown to differ from 0",
    BROKEN: "breaks the model",
    OFF_FORMAT: "cannot be read, for lack of valid answers",
}


def causal_sentence(table: pd.DataFrame, layer: int | None = None) -> str:
    """About `layer` where it was tested, and else about the first that was."""
    layer = layer if layer in set(table["layer"]) else table["layer"].iloc[0]
    added = table[(table["layer"] == layer) & (table["intervention"] == "add")]
    rows: Any = added.set_index(["direction", "test_role"]).to_dict("index")
    across, own = rows["verifier", "forced_answer"], rows["forced_answer", "forced_answer"]
    if (valid := across["unsteered_valid_probability"]) < LEAST_VALID_PROBABILITY:
        return (
            f"The causal test at layer {layer} cannot be read in the model's own turn: unsteered, "
            f"only {math.floor(100 * valid)}% of the probability is on valid answers. Try another "
            "`causal.continuation`."
        )
    text = f"In the causal test at layer {layer}, adding the verifier's direction "
    if across["reading"] == BROKEN:
        return text + (
            "in the model's own turn breaks the model: the probability on valid answers falls from "
            f"{valid:.2f} to {across['valid_probability']:.2f}."
        )
    # Version 0.2 stored plain means, and no slope.
    unit = "log-odds at even odds" if "slope" in across else "log-odds on average"
    text += (
        f"moves the model's doubt of an answer in its own turn by {across['effect']:+.2f} {unit} "
        f"(95% interval {across['low']:+.2f} to {across['high']:+.2f}), "
        f"which {AGAINST_NULL[across['reading']]}"
    )
    if across["null_questions"] < across["questions"]:
        text += f" (run on only {across['null_questions']} of {across['questions']} questions)"
    if has_share(across, own):
        text += f": a share of {across['share']:.2f} ({_bounds(across)}) of that turn's own effect"
    elif own["reading"] != RAISES:
        text += f"; that turn's own direction {AGAINST_NULL[own['reading']]}, so there is no share"
    if (at_home := rows["verifier", "verifier"]["reading"]) != RAISES:
        text += f"; while the model judges, the verifier's direction {AGAINST_NULL[at_home]}"
    return text + "."


def _bounds(row: dict[str, Any]) -> str:
    low, high = row["share_low"], row["share_high"]
    return f"{low:.2f} to {high:.2f}" if math.isfinite(high - low) else "with no bound"
