"""What the summary and the report alike take from a study's tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from roleprobe.causal.sentence import causal_sentence
from roleprobe.extraction.behaviour import ungraded_counts
from roleprobe.files.csv_files import Tables
from roleprobe.report.audit import FAIRNESS, audited
from roleprobe.report.replies import cut_off_judgements, sampling_sentences, server_sentence
from roleprobe.report.verdict import Verdict

SIGNALS = {
    "within_verifier": "Verifier → verifier",
    "paired_accuracy": "Verifier → verifier, distractor above gold answer",
    "within_generator": "Generator → generator (ceiling)",
    "transfer_verdict": "Verifier → generator, the verifier's tied layers (the verdict's)",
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
AFTER_THE_ANSWER = "For an answer once given, use the answer monitor: it beats the confidence."


class ReportText:
    def __init__(self, tables: Tables, provenance: Mapping[str, Any]) -> None:
        self.tables, self.provenance = tables, provenance
        self.verdict, self.found = Verdict.of(tables), tables["verdict"].iloc[0]
        if provenance.get("answer_monitor_beats_confidence"):
            self.verdict = replace(self.verdict, advice=f"{self.verdict.advice} {AFTER_THE_ANSWER}")
        self.audits, self.fairness = audited(tables), FAIRNESS
        self.measures = tables["diagnostics"].set_index("measure")["value"]
        self.headline = tables["headline"].set_index("signal").loc[list(SIGNALS)]
        self.ladder = tables["ladder"][tables["ladder"]["chosen"].astype(bool)]
        self.monitor_notes = [*filter(None, map(provenance.get, ("monitor", "answer_monitor")))]

    @property
    def causal_sentence(self) -> str:
        table = self.tables.get("causal")
        return "" if table is None else causal_sentence(table, self.verdict.layer)

    @property
    def behaviour(self) -> str:
        found = self.measures
        text = (
            f"The model gets {found['generator_errors']:,.0f} of {found['graded_questions']:,.0f} "
            f"answers wrong, an error rate of {found['generator_error_rate']:.3f}."
        )
        if "verifier_accuracy" in found:
            text += f" Its accuracy as a verifier is {found['verifier_accuracy']:.3f}."
        if ungraded := ungraded_counts(found):
            text += f" Some replies have no label, and are left out: {ungraded}."
        return " ".join(filter(None, [text, cut_off_judgements(found), self._server]))

    @property
    def how_written(self) -> str:
        """For the methods paragraph. Empty for a study that was greedy and local."""
        sampling = sampling_sentences(self.provenance["role_set"]["roles"])
        return " ".join(filter(None, [sampling, self._server]))

    @property
    def _server(self) -> str:
        return server_sentence(self.provenance.get("servers", ()))
