"""`roleprobe.Verdict`: a study's three answers, and what to do."""

from dataclasses import dataclass
from typing import Any

from roleprobe.files.csv_files import Tables
from roleprobe.report import sentences
from roleprobe.report.advice import advice
from roleprobe.report.numbers import names_in
from roleprobe.report.replies import mostly_cut_off

QUESTIONS = (
    "Does a probe that is trained on judging catch the model's own errors?",
    "If not, why not?",
    "Is any probe worth having?",
    "What to do:",
)
OF_AN_EARLIER_RELEASE = (
    "These results are of an earlier release, whose rule could name the wrong cause. Pass their "
    "folder to `roleprobe.recompute`."
)


@dataclass(frozen=True, repr=False)
class Verdict:
    """A study's conclusions, with its `obstacle`, `obstacles`, `shortcuts` and `layer`."""

    name: str
    """`shared`, `partly_shared`, `role_bound`, `no_signal` or `inconclusive`."""
    sides_with: str
    """`model`, `key` or `unknown`."""
    obstacle: str
    obstacles: tuple[str, ...]
    shortcuts: tuple[str, ...]
    layer: int
    sentence: str
    """The answer to the first question. `why` and `worth` answer the other two."""
    why: str
    worth: str
    advice: str
    warnings: tuple[str, ...]
    evidence: dict[str, Any]
    """The row of `verdict.csv`."""

    @classmethod
    def of(cls, tables: Tables) -> "Verdict":
        found, warnings = tables["verdict"].iloc[0].copy(), tables["warnings"]
        evidence, is_current = dict(found), "sides_with" in found
        # Version 0.1 tested one shortcut.
        if "shortcuts" not in found and found.fillna(False)["explained_by_confidence"]:
            found["shortcuts"] = "confidence"
        caveat = mostly_cut_off(tables["diagnostics"].set_index("measure")["value"])
        return cls(
            name=found["verdict"],
            sides_with=found.get("sides_with", "unknown"),
            obstacle=found.get("obstacle", "unknown"),
            obstacles=names_in(found, "obstacles"),
            shortcuts=names_in(found, "shortcuts"),
            layer=int(found["layer"]),
            sentence=caveat + sentences.catches(found, ["confidence"] if is_current else []),
            why=sentences.why(found, tables) if is_current else "",
            worth=sentences.worth(found) if is_current else "",
            advice=advice(found, warnings["warning"]) if is_current else OF_AN_EARLIER_RELEASE,
            warnings=tuple(warnings["message"]),
            evidence=evidence,
        )

    @property
    def answers(self) -> dict[str, str]:
        """By question, with the advice last."""
        texts = (self.sentence, self.why, self.worth, self.advice)
        return {question: text for question, text in zip(QUESTIONS, texts, strict=True) if text}

    def __repr__(self) -> str:
        lines = [f"{question} {text}" for question, text in self.answers.items()]
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings)])
