"""The verdict in words. It names a cause only where the ladder shows one."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from roleprobe.files.csv_files import Tables
from roleprobe.report.numbers import listed, row_interval

OBSTACLES = {
    "wording": "The obstacle is the wording: asking the model to judge in other words",
    "role": "The obstacle is the role: having the model give the same answers, not judge them,",
    "label": "The obstacle is the kind of error: going from planted errors to the model's own",
    "timing": "The obstacle is timing: reading before the answer exists, not after,",
    "site": "The obstacle is the token that is read: one step of the ladder",
    "role_and_label": "The obstacle is the role and the kind of error together: the probe catches "
    "the model's own errors while it judges them, but going from planted to own errors in its own "
    "turn",
}
SHORTCUTS = {
    "letter": "the chosen letter",
    "subject": "the subject",
    "length": "the prompt's length",
    "confidence": "the model's output confidence",
}


@dataclass(frozen=True, repr=False)
class Verdict:
    name: str
    """`shared`, `partly_shared`, `role_bound`, `no_signal` or `inconclusive`."""
    obstacle: str
    shortcuts: tuple[str, ...]
    layer: int
    sentence: str
    warnings: tuple[str, ...]
    evidence: dict[str, Any]
    """The row of `verdict.csv`."""

    @classmethod
    def of(cls, tables: Tables) -> "Verdict":
        found = tables["verdict"].iloc[0]
        shortcuts = tuple(_words(found, "shortcuts"))
        # Version 0.1 had no ladder, and tested one shortcut.
        obstacle = found.get("obstacle", "unknown")
        if "shortcuts" not in found and found.fillna(False)["explained_by_confidence"]:
            shortcuts = ("confidence",)
        parts = [_outcome(found, obstacle, shortcuts), _cause(found, obstacle, tables)]
        sentence = " ".join(filter(None, [*parts, _doubts(found, shortcuts)]))
        warnings = tuple(tables["warnings"]["message"])
        layer = int(found["layer"])
        return cls(found["verdict"], obstacle, shortcuts, layer, sentence, warnings, dict(found))

    def __repr__(self) -> str:
        return "\n".join([self.sentence, *(f"Warning: {text}" for text in self.warnings)])


def _words(found: pd.Series, name: str) -> list[str]:
    return found[name].split() if pd.notna(found.get(name)) else []


def _outcome(found: pd.Series, obstacle: str, shortcuts: tuple[str, ...]) -> str:
    share = (
        f"a probe trained while the model judges answers recovers "
        f"{row_interval(found, 'share', '.0%')} of the margin over chance that a probe trained on "
        "its own errors reaches"
    )
    if found["verdict"] == "no_signal":
        silent = listed([f"the {role}'s" for role in _words(found, "roles_without_signal")])
        return f"No signal: {silent} own AUC is near chance, so there is nothing to transfer."
    if found["verdict"] == "inconclusive":
        return _inconclusive(found, share)
    name = found["verdict"].replace("role_", "role-").replace("_", " ").capitalize()
    if found["verdict"] == "role_bound" and obstacle != "role":
        name += " (meaning only that the probe does not transfer)"
    elif shortcuts:
        name += ", but through a shortcut"
    elif _words(found, "partial_shortcuts"):
        name += ", but at least partly through a shortcut"
    return f"{name}: {share}."


def _inconclusive(found: pd.Series, share: str) -> str:
    needed = found["questions_needed"]
    outlook = (
        "no practical number of questions would decide"
        if pd.isna(needed)
        else f"about {needed:,.0f} questions would decide, "
        f"where this run has {found['questions']:,}"
    )
    own = {"generator": found["ceiling_low"], "verifier": found["within_verifier_low"]}
    if weak := [role for role, low in own.items() if low <= 0.5]:
        whose = "neither role's own probe is" if weak[1:] else f"the {weak[0]}'s own probe is not"
        share = f"{whose} shown to beat chance"
    return f"Inconclusive: {share}, and {outlook}."


def _cause(found: pd.Series, obstacle: str, tables: Tables) -> str:
    if obstacle in OBSTACLES:
        text = f"{OBSTACLES[obstacle]} costs {row_interval(found, 'loss', '.0%')} of the margin."
        if obstacle == "site":
            rungs = tables["ladder"].query("chosen and train_role == 'verifier_at_candidate'")
            other = row_interval(rungs.set_index("step").loc[found["lost_at"]], "loss", ".0%")
            text += f" A probe trained at the candidate's token loses {other} there."
        climbers = tables["ladder"].query("step == 'start' and has_signal")["train_role"]
        if obstacle == "role" and "verifier_at_candidate" not in set(climbers):
            text += (
                " That step also moves the token that is read, which this run cannot tell apart."
            )
        return text
    lost_at_label = _words(found, "lost_at") == ["label"]
    if lost_at_label and obstacle == "unknown" and found["verdict"] != "no_signal":
        return (
            f"Going from planted errors to the model's own costs "
            f"{row_interval(found, 'loss', '.0%')} of the margin, but it is not shown whether the "
            "kind of error alone is to blame."
        )
    if found["verdict"] not in ("role_bound", "partly_shared"):
        return ""
    if len(steps := _words(found, "lost_at")) > 1:
        return (
            f"Why is not shown: the loss spans {len(steps)} steps of the ladder, and the rungs "
            "between them are missing or have no signal of their own."
        )
    if "ladder" not in tables:
        return "Why is not shown: this run has no ladder."
    return "Why is not shown: no one step of the ladder is shown to lose over 25% of the margin."


def _doubts(found: pd.Series, shortcuts: tuple[str, ...]) -> str:
    doubts = []
    for names, effect in (
        (shortcuts, "explains the transfer away"),
        (_words(found, "partial_shortcuts"), "takes away over a third of transfer's margin"),
    ):
        if names:
            features = " or ".join(SHORTCUTS[name] for name in names)
            doubts.append(f"Holding {features} fixed {effect}.")
    transfers = found["verdict"] in ("shared", "partly_shared")
    if transfers and pd.notna(found.get("null_high")) and not found["beats_null"]:
        doubts.append(
            f"Probes fitted on permuted labels reach AUCs of up to {found['null_high']:.3f} there, "
            f"against this one's {found['transfer']:.3f}, so another direction might do as well."
        )
    return " ".join(doubts)
