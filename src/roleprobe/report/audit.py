"""The three answers for each of the user's own probes, from `audit.csv`."""

from dataclasses import dataclass

import pandas as pd

from roleprobe.files.csv_files import Tables
from roleprobe.findings.cells import prefixed
from roleprobe.findings.ladder import LEAST_LOSS
from roleprobe.report import sentences
from roleprobe.report.numbers import with_interval

FAIRNESS = "An audit is fair only on questions that the probe was not trained on."
OPENINGS = {
    "shared": "It catches them, with",
    "partly_shared": "It catches them in part, with",
    "role_bound": "It barely catches them, if at all, with",
    "inconclusive": "Inconclusive: it reaches",
}
REVERSED = (
    "it seems reversed, and was not turned round: if a higher score means right, negate its "
    "weights and bias"
)


@dataclass(frozen=True, repr=False)
class Audited:
    name: str
    layer: int
    sentence: str
    why: str
    worth: str
    seems_reversed: bool

    @property
    def answers(self) -> dict[str, str]:
        return {
            f"Does the probe {self.name} catch the model's own errors?": self.sentence,
            f"If {self.name} does not, why not?": self.why,
            f"Is {self.name} worth having?": self.worth,
        }

    def __repr__(self) -> str:
        return "\n".join([*map(" ".join, self.answers.items()), FAIRNESS])


def audited(tables: Tables) -> dict[str, Audited]:
    """By the probe's name."""
    if "audit" not in tables:
        return {}
    found, probes = tables["verdict"].iloc[0], {}
    for (name, layer), own in tables["audit"].groupby(["probe", "layer"], sort=False):
        rows = own.set_index(["measure", "test_role"]).sort_index()
        answers = _catches(rows, found), _why(own, tables), _worth(rows, found)
        probes[name] = Audited(name, int(layer), *answers, _seems_reversed(rows))
    return probes


def _seems_reversed(rows: pd.DataFrame) -> bool:
    """One that judges well is not reversed, however it does on the model's own errors."""
    judging, answering = rows.loc["auc"].loc[["verifier", "generator"], "reading"]
    return judging == "inverted" or (answering == "inverted" and judging != "above chance")


def _catches(rows: pd.DataFrame, found: pd.Series) -> str:
    share, auc = rows.loc["share", "generator"], rows.loc["auc", "generator"]
    if found["ceiling_low"] > 0.5 and share["reading"] in OPENINGS:
        clauses = [
            f"{OPENINGS[share['reading']]} an AUC of {_shown(auc, '.2f')} against "
            f"{found['ceiling']:.2f} for a probe trained on those errors, recovering "
            f"{_shown(share, '.0%') if share['high'] else 'none'} of that one's margin over chance"
        ]
    else:
        clauses = [
            f"It reaches an AUC of {_shown(auc, '.2f')}, and the study's own probe of those errors "
            "is too weak to be a yardstick"
        ]
    clauses.append(f"on planted errors it reaches {_shown(rows.loc['auc', 'verifier'], '.2f')}")
    if _seems_reversed(rows):
        clauses.append(REVERSED)
    elif auc["reading"] == "inverted":
        clauses.append("it rates the model's errors as less wrong than its right answers")
    return "; ".join(clauses) + "."


def _why(own: pd.DataFrame, tables: Tables) -> str:
    """The study's own sentence, from this probe's numbers."""
    sides = own[own["test_role"] == "verifier"].set_index("measure")
    side = sides.reindex(["sides_with_model"]).iloc[0]
    losses = own[own["measure"].str.startswith("loss_")]
    steps = losses.rename(columns={"value": "loss", "reading": "from_role"}).assign(
        step=losses["measure"].str.removeprefix("loss_"), chosen=True, exceeds=""
    )
    found = prefixed("sides_with_model", tuple(side[["value", "low", "high"]])) | {
        "sides_with": side["reading"],
        "obstacles": " ".join(steps.loc[steps["low"] > LEAST_LOSS, "step"]),
    }
    return sentences.why(pd.Series(found), tables | {"ladder": steps})


def _worth(rows: pd.DataFrame, found: pd.Series) -> str:
    gain, rival = rows.loc["gain", "generator"], sentences.the_rival(found)
    if pd.isna(gain["value"]):
        return sentences.NO_RIVAL + "."
    if gain["low"] > 0:
        return f"Yes, on top of {rival}, and it adds {_shown(gain, '+.3f')}."
    change = f"it changes that by {_shown(gain, '+.3f')}"
    if gain["low"] == gain["high"] == 0:
        change = "beside them no fold gives it a positive weight"
    return f"It is not shown to add to {rival}, and {change}."


def _shown(row: pd.Series, form: str) -> str:
    return with_interval(row["value"], row["low"], row["high"], form)
