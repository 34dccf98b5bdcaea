"""A study's result in plain sentences, for the summary and the report alike."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from roleprobe.causal.sentence import causal_sentence
from roleprobe.files.csv_files import Tables
from roleprobe.findings.diagnostics import ungraded_counts
from roleprobe.report import paper
from roleprobe.report.beside_the_paper import agreement, two_readings
from roleprobe.report.numbers import listed, row_interval, with_interval
from roleprobe.report.verdict import Verdict

SIGNALS = {
    "within_verifier": "Verifier → verifier",
    "paired_accuracy": "Verifier → verifier, distractor above gold answer",
    "within_generator": "Generator → generator (ceiling)",
    "transfer_verdict": "Verifier → generator, the verifier's layer (the verdict's)",
    "transfer_selected": "Verifier → generator, layer chosen by transfer on training folds",
    "transfer_best": "Verifier → generator, best layer on test scores",
    "transfer_matched": "Verifier → generator, the ceiling's layer",
    "reverse": "Generator → verifier",
    "chance_within": "Shuffled labels, within a role",
    "chance_transfer": "Shuffled labels, across roles",
    "gap": "Gap: ceiling less best transfer",
    "gap_selected": "Gap: ceiling less transfer at the layer chosen for it",
    "gap_matched": "Gap at the ceiling's layer",
    "asymmetry": "Asymmetry between the two directions",
}
REFERENCES = {
    "within_generator": "ceiling",
    "transfer_selected": "transfer, layer chosen for it",
    "within_verifier": "verifier",
    "outputs": "all outputs",
}


class ReportText:
    references = REFERENCES

    def __init__(self, tables: Tables, provenance: Mapping[str, Any]) -> None:
        self.tables, self.provenance = tables, provenance
        self.verdict = tables["verdict"].iloc[0]
        self.verdict_sentence = Verdict.of(tables).sentence
        self.controls = tables["controls"].set_index("control")
        self.measures = tables["diagnostics"].set_index("measure")["value"]
        self.warnings = list(tables["warnings"]["message"])
        self.monitor_note = provenance.get("monitor", "")
        self.answer_monitor_note = provenance.get("answer_monitor", "")
        self.ladder = tables["ladder"].query("chosen")

    @property
    def causal_sentence(self) -> str:
        table = self.tables.get("causal")
        return "" if table is None else causal_sentence(table, self.verdict["layer"])

    @property
    def has_rungs(self) -> bool:
        return bool(len(self.ladder) > 2)

    @property
    def headline(self) -> list[dict[str, Any]]:
        rows = self.tables["headline"].set_index("signal").loc[list(SIGNALS)].dropna(subset="value")
        return [
            {
                "name": SIGNALS[row.Index],
                "layer": row.layers.replace(" ", ", "),
                "value": with_interval(row.value, row.low, row.high),
            }
            for row in rows.itertuples()
        ]

    @property
    def beside_the_paper(self) -> list[dict[str, Any]]:
        """This run in the paper's plainest reading and in ours, and the paper's own numbers."""
        ours = self.tables["headline"].set_index("signal")
        rows = [
            (
                row.signal,
                SIGNALS[row.signal],
                with_interval(row.value, row.low, row.high),
                with_interval(*ours.loc[row.signal, ["value", "low", "high"]]),
            )
            for row in self.tables["paper"].itertuples()
        ]
        cosines = _range(self._cosines["cosine"], ".3f")
        rows.append(("cosine", "Cosine, over the layers", cosines, cosines))
        for key in ("generator_error_rate", "verifier_accuracy"):
            if key in self.measures:
                value = f"{self.measures[key]:.3f}"
                rows.append((key, key.replace("_", " ").capitalize(), value, value))
        return [
            {"name": name, "plain": plain, "ours": own, "paper": paper.NUMBERS.get(key, "")}
            for key, name, plain, own in rows
        ]

    @property
    def paper_paragraphs(self) -> list[str]:
        return [" ".join(agreement(self.tables["paper"])), " ".join(two_readings(self.tables))]

    @property
    def findings(self) -> list[str]:
        parts = (self._transfer(), self._controls(), [self._cosine(), self._behaviour()])
        return [sentence for part in (*parts, self._left_out()) for sentence in part]

    @property
    def _cosines(self) -> pd.DataFrame:
        return self.tables["cosine"]

    def _of(self, name: str, form: str = ".3f") -> str:
        return row_interval(self.verdict, name, form)

    def _control(self, name: str) -> str:
        return with_interval(*self.controls.loc[name, ["auc", "low", "high"]])

    def _transfer(self) -> Iterator[str]:
        found = self.verdict
        yield (
            f"The verifier's probe reaches an AUC of {self._of('within_verifier')} in its own role "
            f"and, at the same layers, {self._of('transfer')} on the model's own errors. A probe "
            f"trained on those errors reaches {self._of('ceiling')}. Intervals are 95%."
        )
        low, high, transfer = found[["null_low", "null_high", "transfer"]]
        side = "above" if transfer > high else "below" if transfer < low else "inside"
        yield (
            f"Chance for transfer is a band, not 0.5: probes fitted on permuted labels reach "
            f"{low:.3f} to {high:.3f} on those errors. The verifier's lies {side} that band."
        )
        if found["inverted"] or found["inverted_at_matched_layer"]:
            where = "the verdict's layer" if found["inverted"] else "the ceiling's layer"
            yield (
                f"Transfer is inverted at {where}: the verifier's probe works there in its own "
                "role, yet scores the model's own errors as less wrong than its right answers, by "
                "more than probes of permuted labels do."
            )

    def _controls(self) -> Iterator[str]:
        ceiling, before = self.verdict["ceiling"], self.controls.loc["question_only"]
        if pd.notna(before["auc"]):
            text = (
                "A probe at the question's last token, before any option, foresees the errors at "
                f"{self._control('question_only')}."
            )
            if before["low"] > 0.5 and self.verdict["ceiling_low"] > 0.5:
                part = (before["auc"] - 0.5) / (ceiling - 0.5)
                text += f" That is {part:.0%} of the ceiling's margin, from the question alone."
            yield text
        gain = self.controls.loc["outputs_and_generator_probe"]
        if pd.notna(gain["auc"]):
            change = row_interval(gain, "difference", "+.3f")
            worth = "a gain" if gain["difference_low"] > 0 else "so no gain is shown"
            outputs = ["top probability", "margin", "entropy"]
            outputs += ["own Yes or No"] * bool(pd.notna(self.controls.loc["own_verdict", "auc"]))
            yield (
                f"The model's outputs together (its {listed(outputs)}) detect its errors at "
                f"{self._control('outputs')}. Adding the generator's probe changes that by "
                f"{change}, {worth}."
            )

    def _cosine(self) -> str:
        cosine = self._cosines
        blind, telling = cosine[~cosine["informative"]], cosine[cosine["informative"]]
        text = f"The cosine between the two probes is {_range(cosine['cosine'], '.3f')}."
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
            f"answers wrong, an error rate of {found['generator_error_rate']:.3f}."
        )
        if "verifier_accuracy" in found:
            text += f" Its accuracy as a verifier is {found['verifier_accuracy']:.3f}."
        if ungraded := ungraded_counts(found):
            text += f" Some replies have no label, and are left out: {ungraded}."
        return text

    def _left_out(self) -> Iterator[str]:
        absent = pd.Series(self.provenance.get("left_out", {}), dtype="str")
        for reason, roles in absent.groupby(absent, sort=False):
            yield f"Left out of the ladder: {', '.join(roles.index)} ({reason})."
        for reason, group in self.controls.groupby("left_out", sort=False):
            yield f"Left out: {', '.join(group.index)} ({reason})."


def _range(values: pd.Series, form: str) -> str:
    low, high = f"{values.min():{form}}", f"{values.max():{form}}"
    return low if low == high else f"{low} to {high}"
