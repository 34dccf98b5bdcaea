"""What to do, given the row of `verdict.csv`."""

import re
from collections.abc import Iterable

import pandas as pd

from roleprobe.probes.rivals import IN_WORDS
from roleprobe.report.numbers import names_in

# The warnings that put a study's labels, or its size, in doubt.
GRAVE = re.compile(r".*_format|at_chance|one_letter|few_.*|ungraded|candidate_text")


def advice(found: pd.Series, warnings: Iterable[str]) -> str:
    first = "First mend what the warnings name." * any(map(GRAVE.fullmatch, warnings))
    return " ".join(filter(None, [first, _detector(found), _next_step(found)]))


def _detector(found: pd.Series) -> str:
    """A comparison with an empty cell is false, so each branch needs its evidence."""
    has_outputs = pd.notna(found["gain"])
    doubted = names_in(found, "shortcuts") or found["sides_with"] == "model"
    will_do = found["verdict"] == "shared" and not doubted and not found["depends_on_layer"]
    # A dearer rival is advised only where it is shown to beat the outputs.
    rival = found["rival"] if found.get("rival_lead_low", 0) > 0 else "outputs"
    if found["verifier_gain_low"] > 0 and (will_do or not found["gain_low"] > 0):
        return f"Use the probe that is trained on judging, together with {IN_WORDS[rival]}."
    if found["gain_low"] > 0:
        return (
            f"Train a probe on the model's own errors, and use it together with {IN_WORDS[rival]}."
        )
    if rival != "outputs" and found["rival_auc_low"] > 0.5:
        return f"Use {IN_WORDS[rival]}, which need no probe."
    if found["outputs_low"] > 0.5:
        return "Use the output's confidence, which needs no probe."
    check = " Check it against the output's confidence, which may do as well." * (not has_outputs)
    if will_do:
        return "Use the probe that is trained on judging." + check
    if found["ceiling_low"] > 0.5:
        return "Train a probe on the model's own errors." + check
    return "Rely on no detector from this study. Try other layers, or a stronger model."


def _next_step(found: pd.Series) -> str:
    if found["verdict"] == "no_signal":
        return ""
    if found["depends_on_layer"]:
        return "Do not pick a layer by judging alone: test it on the model's own errors."
    if found["verdict"] != "inconclusive":
        return ""
    if pd.isna(found["questions_needed"]):
        return "No practical number of questions would settle the verdict."
    most = found["questions_needed_high"]
    return (
        f"To settle the verdict, bring about {found['questions_needed']:,.0f} questions in place "
        f"of {found['questions']:,}: perhaps only {found['questions_needed_low']:,.0f}, perhaps "
        f"{'far more' if pd.isna(most) else f'{most:,.0f}'}."
    )
