"""One sentence for each of a study's three questions. `found` is the row of `verdict.csv`."""

from collections.abc import Sequence

import pandas as pd

from roleprobe.files.csv_files import Tables
from roleprobe.findings.ladder import LEAST_LOSS
from roleprobe.probes.rivals import IN_WORDS
from roleprobe.report.numbers import listed, names_in, row_interval

OPENINGS = {
    "shared": "Shared: it catches them, with",
    "partly_shared": "Partly shared: it catches them in part, with",
    "role_bound": "Role-bound: it barely catches them, if at all, with",
    "inconclusive": "Inconclusive: it reaches",
}
FEATURES = {
    "letter": "the chosen letter",
    "subject": "the subject",
    "length": "the prompt's length",
    "confidence": "the output's confidence",
}
SHORTCUTS = {"shortcuts": "the transfer away", "partial_shortcuts": "a part of the transfer"}
SIDES = {
    "model": "The probe sides with the model, rating",
    "key": "The probe sides with the answer key, rating",
    "unknown": "The probe is not shown to take a side, rating",
}
CHANGES = {
    "wording": "the request to judge is reworded",
    "site": "it is read at another token",
    "role": "the model gives the answer instead of judging it",
    "label": "the errors are the model's own instead of planted",
    "timing": "it is read before the answer exists",
}
NO_RIVAL = "This study cannot tell, since it lacks the outputs to set a probe against"


def catches(found: pd.Series, said_elsewhere: Sequence[str] = ()) -> str:
    """Does a probe that is trained on judging catch the model's own errors?"""
    if found["verdict"] == "no_signal":
        silent = listed([f"the {role}'s" for role in names_in(found, "roles_without_signal")])
        return f"No signal: {silent} own AUC is near chance, so there is nothing to transfer."
    own = {"generator": found["ceiling_low"], "verifier": found["within_verifier_low"]}
    if weak := [role for role, low in own.items() if not low > 0.5]:
        whose = "neither role's own probe is" if weak[1:] else f"the {weak[0]}'s own probe is not"
        return f"Inconclusive: {whose} shown to beat chance."
    share = row_interval(found, "share", ".0%") if found["share_high"] else "none"
    clauses = [
        f"{OPENINGS[found['verdict']]} an AUC of {row_interval(found, 'transfer', '.2f')} against "
        f"{found['ceiling']:.2f} for a probe trained on those errors, recovering "
        f"{share} of that one's margin over chance"
    ]
    if found.get("depends_on_layer"):
        clauses.append(
            f"this depends on the layer, from {found['transfer_least']:.2f} to "
            f"{found['transfer_most']:.2f} among layers that are tied at judging"
        )
    if found["inverted"]:
        clauses.append("it is inverted, rating errors as less wrong than right answers")
    for column, effect in SHORTCUTS.items():
        names = [name for name in names_in(found, column) if name not in said_elsewhere]
        if features := " or ".join(FEATURES[name] for name in names):
            clauses.append(f"holding {features} fixed explains {effect}")
    return "; ".join(clauses) + "."


def why(found: pd.Series, tables: Tables) -> str:
    """If not, why not?"""
    has_options = "chance_error_rate" in set(tables["diagnostics"]["measure"])
    return f"{_side(found, has_options)}; {_obstacles(found, tables['ladder'])}."


def _side(found: pd.Series, has_options: bool) -> str:
    low, high = found["sides_with_model_low"], found["sides_with_model_high"]
    if pd.isna(found["sides_with_model"]):
        return "The probe's side was not measured, since the model did not judge its own errors"
    if found["sides_with"] == "unknown" and (low > 0.5 or high < 0.5):
        return "The probe is not shown to judge well enough to have a side"
    share = row_interval(found, "sides_with_model", ".0%")
    caveat = " (for open answers, the two also differ in form and in who wrote them)"
    return (
        f"{SIDES[found['sides_with']]} the model's wrong answer as less wrong than the gold one in "
        f"{share} of the errors{caveat * (not has_options)}"
    )


def _obstacles(found: pd.Series, ladder: pd.DataFrame) -> str:
    if ladder.empty:
        return "this study has no ladder to show where it breaks"
    steps, names = ladder[ladder["chosen"]].set_index("step"), names_in(found, "obstacles")
    if not names:
        return f"no step of the ladder is shown to cost over {LEAST_LOSS} of AUC"
    # In the ladder's order, since an order by size would read as a ranking.
    clauses = {step: _change(row) for step, row in steps.iterrows() if step in names}
    first, *others = names
    if others and set(others) <= set(names_in(steps.loc[first], "exceeds")):
        # Not "most": a step that is no obstacle may cost more, with a wider interval.
        largest = clauses.pop(first)
        return f"a frozen probe loses AUC {largest}, and less {listed([*clauses.values()])}"
    return f"a frozen probe loses AUC {listed([*clauses.values()])}"


def _change(step: pd.Series) -> str:
    moves_token = step.name == "role" and step["from_role"] == "verifier"
    also = ", which here moves the token too" * moves_token
    return f"when {CHANGES[str(step.name)]}{also} ({step.name}: {step['loss']:.2f})"


def worth(found: pd.Series) -> str:
    """Is any probe worth having?"""
    if pd.isna(found["gain"]):
        return NO_RIVAL + _from_confidence(found) + "."
    adds, judge_adds = found["gain_low"] > 0, found["verifier_gain_low"] > 0
    judge = "is not shown to add any"
    if judge_adds:
        judge = f"adds {row_interval(found, 'verifier_gain', '+.3f')}"
    opening = "No probe that is read before the answer is shown to add to"
    if adds or judge_adds:
        opening = "Yes, on top of"
    return (
        f"{opening} {the_rival(found)}, a probe trained on its own errors "
        f"{'adds' if adds else 'changes that by'} {row_interval(found, 'gain', '+.3f')}, and the "
        f"one trained on judging {judge}{_from_confidence(found)}."
    )


def the_rival(found: pd.Series) -> str:
    if len(names_in(found, "rivals")) < 2:
        name = f"{IN_WORDS['outputs']}, the only rival in this study"
        return f"{name}: they reach an AUC of {found['outputs']:.2f}"
    name = f"the best rival ({IN_WORDS[found['rival']]})"
    return f"{name}: they reach an AUC of {found['rival_auc']:.2f}"


def _from_confidence(found: pd.Series) -> str:
    for column, part in zip(SHORTCUTS, ("most", "part"), strict=True):
        if "confidence" in names_in(found, column):
            return f"; {part} of what transfers is what the output already shows"
    return ""
