"""`ladder.csv`: what a frozen probe loses at each step from judging to answering."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate, interval_columns, listed, prefixed
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.fits import Key
from roleprobe.prompts.ladder_names import AT_CANDIDATE, FORCED_ANSWER, OWN_ANSWER, REWORDED
from roleprobe.statistics.resampling import CHANCE, interval


class Step(NamedTuple):
    train_role: str
    from_role: str
    test_role: str


STEPS = {
    "wording": Step("verifier", "verifier", REWORDED),
    "site": Step("verifier", "verifier", AT_CANDIDATE),
    "role": Step(AT_CANDIDATE, AT_CANDIDATE, FORCED_ANSWER),
    "label": Step(AT_CANDIDATE, FORCED_ANSWER, OWN_ANSWER),
    "timing": Step(AT_CANDIDATE, OWN_ANSWER, "generator"),
}
WITHOUT_AT_CANDIDATE = {
    "wording": STEPS["wording"],
    "role": Step("verifier", "verifier", FORCED_ANSWER),
    "label": Step("verifier", FORCED_ANSWER, OWN_ANSWER),
    "timing": Step("verifier", OWN_ANSWER, "generator"),
}
LEAST_LOSS = 0.05
COLUMNS = [
    *("step", *Step._fields, "layer", "layers", "chosen", *interval_columns("from_auc")),
    *("auc", "low", "high", *interval_columns("ceiling", "loss"), "exceeds"),
]


def ladder(evidence: Evidence) -> pd.DataFrame:
    """The rows marked `chosen` come first: they are means over their probe's tied layers."""
    records = list(at_tied_layers(evidence))
    for layer in evidence.fits:
        for cells in _rows(evidence, dict.fromkeys(evidence.roles, (layer,))):
            records.append(cells | {"layer": layer, "chosen": False, "exceeds": ""})
    rungs = (step.test_role for step in _steps(evidence).values())
    ceilings = {role: interval(evidence.nested(Key(role, role))) for role in rungs}
    records = [cells | prefixed("ceiling", ceilings[str(cells["test_role"])]) for cells in records]
    return pd.DataFrame(records, columns=COLUMNS)


def at_tied_layers(evidence: Evidence) -> Iterator[dict[str, object]]:
    probes = {step.train_role for step in _steps(evidence).values()}
    for cells in _rows(evidence, {probe: evidence.tied(probe) for probe in probes}):
        probe = str(cells["train_role"])
        yield cells | {"layer": evidence.choice(Key(probe, probe)).layer, "chosen": True}


def obstacles(table: pd.DataFrame) -> list[str]:
    """The steps whose loss is shown to be large, the largest first."""
    large = table[table["chosen"].astype(bool) & (table["loss_low"] > LEAST_LOSS)]
    return list(large.sort_values("loss", ascending=False, kind="stable")["step"])


def _steps(evidence: Evidence) -> dict[str, Step]:
    steps = STEPS if evidence.has_rungs(AT_CANDIDATE) else WITHOUT_AT_CANDIDATE
    return {name: step for name, step in steps.items() if evidence.has_rungs(*step)}


def _rows(evidence: Evidence, layers: Mapping[str, Sequence[int]]) -> Iterator[dict[str, object]]:
    """`layers` is by probe."""
    steps, aucs, losses = _steps(evidence), {}, {}
    for name, (probe, *rungs) in steps.items():
        before, after = aucs[name] = [evidence.over(Key(probe, r), layers[probe]) for r in rungs]
        has_something_to_lose = interval(before)[1] > CHANCE
        losses[name] = before - after if has_something_to_lose else np.full(len(before), np.nan)
    for name, step in steps.items():
        smaller = [other for other in steps if interval(losses[name] - losses[other])[1] > 0]
        yield (
            {"step": name, **step._asdict(), "layers": listed(layers[step.train_role])}
            | prefixed("from_auc", interval(aucs[name][0]))
            | estimate(aucs[name][1], "auc")
            | prefixed("loss", interval(losses[name]))
            | {"exceeds": " ".join(smaller)}
        )
