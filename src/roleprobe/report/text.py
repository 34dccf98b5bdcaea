"""A study's result in plain sentences, for the summary and the report alike."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from roleprobe.report import paper
from roleprobe.tables.csv_files import read_table

SIGNALS = {
    "within_verifier": "Verifier → verifier",
    "within_generator": "Generator → generator (ceiling)",
    "transfer_selected": "Verifier → generator, layer chosen on training folds",
    "transfer_best": "Verifier → generator, best layer on test scores",
    "transfer_matched": "Verifier → generator, the ceiling's layer",
    "reverse": "Generator → verifier",
    "chance_within": "Shuffled labels, within a role",
    "chance_transfer": "Shuffled labels, across roles",
    "gap": "Gap: ceiling less best transfer",
    "gap_selected": "Gap: ceiling less chosen transfer",
    "gap_matched": "Gap at the ceiling's layer",
    "asymmetry": "Asymmetry between the two directions",
}
TABLES = ("headline", "verdict", "warnings", "controls", "cosine", "diagnostics", "subjects")


def row_interval(row: pd.Series, name: str, form: str = ".3f") -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], form)


def with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    if pd.isna(value):
        return ""
    return f"{value:{form}}" + ("" if pd.isna(low) else f" ({low:{form}} to {high:{form}})")


class ReportText:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tables = {name: read_table(folder / "tables" / f"{name}.csv") for name in TABLES}
        self.verdict = self.tables["verdict"].iloc[0]
        self.controls = self.tables["controls"].set_index("control")
        self.measures = self.tables["diagnostics"].set_index("measure")["value"]
        self.warnings = list(self.tables["warnings"]["message"])
        self.provenance = json.loads((folder / "provenance.json").read_bytes())

    @property
    def headline(self) -> list[dict[str, Any]]:
        rows = self.tables["headline"].set_index("signal").loc[list(SIGNALS)]
        return [
            {
                "name": SIGNALS[row.Index],
                "layer": row.layer,
                "value": with_interval(row.value, row.low, row.high),
                "inverted": row.reading == "inverted",
                "paper": paper.HEADLINE.get(row.Index, ""),
            }
            for row in rows.itertuples()
        ]

    @property
    def verdict_sentence(self) -> str:
        found = self.verdict
        share = (
            f"a probe trained while the model judges answers recovers {self._of('share', '.0%')} "
            "of the margin over chance that a probe trained on its own errors reaches"
        )
        if found["verdict"] == "no_signal":
            silent = " and ".join(f"the {role}'s" for role in found["roles_without_signal"].split())
            return f"No signal: {silent} own AUC is near chance, so there is nothing to transfer."
        if found["verdict"] != "inconclusive":
            name = found["verdict"].replace("role_", "role-").replace("_", " ").capitalize()
            return f"{name}: {share}."
        needed = found["questions_needed"]
        outlook = (
            "no practical number of questions would decide"
            if pd.isna(needed)
            else f"about {needed:,.0f} questions would decide, "
            f"where this run has {found['questions']:,}"
        )
        own = {"generator": found["ceiling_low"], "verifier": found["within_verifier_low"]}
        if weak := [role for role, low in own.items() if low <= 0.5]:
            whose = (
                "neither role's own probe is" if weak[1:] else f"the {weak[0]}'s own probe is not"
            )
            share = f"{whose} shown to beat chance"
        return f"Inconclusive: {share}, and {outlook}."

    @property
    def findings(self) -> list[str]:
        found = self.verdict
        sentences = [
            f"The verifier's probe reaches an AUC of {self._of('within_verifier')} in its own "
            f"role and {self._of('transfer')} on the model's own errors. A probe trained on "
            f"those errors reaches {self._of('ceiling')}. Intervals are 95%, and 0.5 is chance."
        ]
        if found["verifier_at_layer_low"] <= 0.5 < found["within_verifier_low"]:
            sentences.append(
                f"Transfer was highest around layer {found['layer']}, where the verifier's probe "
                f"is not shown to work in its own role either: {self._of('verifier_at_layer')}."
            )
        if found["inverted"] or found["inverted_at_matched_layer"]:
            where = "the chosen layer" if found["inverted"] else "the ceiling's layer"
            sentences.append(
                f"Transfer is inverted at {where}: the verifier's probe scores the model's own "
                "errors as less wrong than its right answers. That is a finding, not chance."
            )
        if pd.notna(found["explained_by_confidence"]):
            explained = (
                " Confidence explains the transfer." if found["explained_by_confidence"] else ""
            )
            residual = self._control("transfer_without_confidence")
            sentences.append(f"With confidence regressed out, transfer is {residual}.{explained}")
        gain = self.controls.loc["outputs_and_generator_probe"]
        if pd.notna(gain["auc"]):
            change = row_interval(gain, "difference", "+.3f")
            worth = "a gain" if gain["difference_low"] > 0 else "so no gain is shown"
            sentences.append(
                f"The model's outputs alone detect its errors at {self._control('outputs')}. "
                f"Adding the generator's probe changes that by {change}, {worth}."
            )
        return [*sentences, self._cosine(), self._behaviour(), *self._left_out()]

    @property
    def monitor_note(self) -> str:
        return self.provenance.get("monitor", "")

    def _of(self, name: str, form: str = ".3f") -> str:
        return row_interval(self.verdict, name, form)

    def _control(self, name: str) -> str:
        return with_interval(*self.controls.loc[name, ["auc", "low", "high"]])

    def _cosine(self) -> str:
        cosine = self.tables["cosine"]
        blind, telling = cosine[~cosine["informative"]], cosine[cosine["informative"]]
        text = (
            f"The cosine between the two probes is {_range(cosine['cosine'], '.3f')} "
            f"(the paper's: {paper.COSINE})."
        )
        if len(telling):
            text += f" Corrected for the probes' noise it is {_range(telling['corrected'], '.2f')}."
        if len(blind):
            layers = ", ".join(map(str, blind["layer"]))
            where = f"layer{'s' * (len(blind) > 1)} {layers}" if len(telling) else "every layer"
            text += f" At {where} a probe barely agrees with itself, so the cosine cannot tell."
        return text

    def _behaviour(self) -> str:
        found = self.measures
        text = (
            f"The model gets {found['generator_errors']:,.0f} of {found['graded_questions']:,.0f} "
            f"answers wrong, an error rate of {found['generator_error_rate']:.3f} "
            f"(the paper's: {paper.ERROR_RATE:.3f})."
        )
        if "verifier_accuracy" in found:
            text += (
                f" Its accuracy as a verifier is {found['verifier_accuracy']:.3f} "
                f"(the paper's: {paper.VERIFIER_ACCURACY:.3f})."
            )
        if ungraded := found["questions"] - found["graded_questions"]:
            text += f" Left out, because they were cut off or held no answer: {ungraded:,.0f}."
        return text

    def _left_out(self) -> list[str]:
        return [
            f"Left out: {', '.join(group.index)} ({reason})."
            for reason, group in self.controls.groupby("left_out", sort=False)
        ]


def _range(values: pd.Series, form: str) -> str:
    low, high = f"{values.min():{form}}", f"{values.max():{form}}"
    return low if low == high else f"{low} to {high}"
