"""`tables/causal.csv` and `tables/causal_doses.csv`: which effects beat the null, and shares."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from roleprobe.causal.effects import ROUNDING, Effect, Tested
from roleprobe.extraction.behaviour import LEAST_VALID_PROBABILITY
from roleprobe.findings.cells import prefixed
from roleprobe.statistics.resampling import LEVELS
from roleprobe.statistics.settings import Bootstrap

OFF_FORMAT, BROKEN = "few valid answers unsteered", "breaks the model"
INSIDE, UNSURE = "inside the null", "interval includes 0"
OTHER_SIGN = "other sign on the null's questions"
RAISES, REVERSED = "beats the null", "beats the null, reversed"
# An intervention must leave this part of the unsteered probability on valid answers.
LEAST_VALID_KEPT = 0.5


def causal_tables(outcomes: pd.DataFrame, bootstrap: Bootstrap) -> dict[str, pd.DataFrame]:
    effects, doses = [], []
    for (layer, role), own in outcomes.groupby(["layer", "test_role"], sort=False):
        tested, place = Tested(own, bootstrap), {"test_role": role, "layer": layer}
        # Quoted as a config takes it, and so on one line.
        text = own["continuation"].iloc[0]
        continuation = {"continuation": json.dumps(text) if text else None}
        for intervention in ("add", "erase"):
            effects += [row | continuation for row in _effect_rows(tested, place, intervention)]
        for direction in tested.directions:
            dosed = np.all([tested.questions_with(direction, dose) for dose in tested.doses], 0)
            for dose in tested.doses:
                cells = _cells(tested.effect(direction, "add", dosed, dose))
                doses.append({"direction": direction, **place, "dose": dose, **cells})
    return {"causal": pd.DataFrame(effects), "causal_doses": pd.DataFrame(doses)}


def _effect_rows(tested: Tested, place: dict[str, Any], intervention: str) -> list[dict[str, Any]]:
    every, with_null = map(tested.questions_with, (place["test_role"], tested.nulls[0]))
    nulls = np.array([tested.value(name, intervention, with_null) for name in tested.nulls])
    # Nulls have no sign to prefer, so their mean is known to be 0 and costs no degree of freedom.
    student = stats.t(len(nulls))
    critical = student.ppf(LEVELS[1])
    edge = max(critical * np.sqrt(np.mean(nulls**2)), ROUNDING)
    effects = {name: tested.effect(name, intervention, every) for name in tested.directions}
    rows = {}
    for name, effect in effects.items():
        cells, compared = _cells(effect), tested.value(name, intervention, with_null)
        rows[name] = (
            {"direction": name, **place, "intervention": intervention}
            | {column: cells[column] for column in ("effect", "low", "high")}
            | {"null_low": -edge, "null_high": edge}
            | prefixed("share", (np.nan, np.nan, np.nan))
            | {"reading": _reading(cells, compared, edge), **cells}
            | {"null_questions": int(with_null.sum()), "compared_effect": compared}
            | {"p_value": 2 * student.sf(critical * abs(compared) / edge)}
        )
    own = effects[place["test_role"]].draws
    for name, effect in effects.items():
        if has_share(rows[name], rows[place["test_role"]]):
            shares = effect.draws / np.where(own > 0, own, np.nan)
            rows[name] |= prefixed("share", effect.interval(shares))
    return list(rows.values())


def has_share(row: dict[str, Any], own: dict[str, Any]) -> bool:
    """`own` is the row of the tested role's own direction."""
    return own["reading"] == RAISES and row["reading"] in (RAISES, REVERSED)


def _cells(effect: Effect) -> dict[str, Any]:
    return {
        **dict(zip(("effect", "low", "high"), effect.interval(effect.draws), strict=True)),
        "questions": effect.questions,
        "valid_probability": effect.valid_probability,
        "unsteered_valid_probability": effect.unsteered_valid_probability,
        "broken": effect.valid_probability < LEAST_VALID_KEPT * effect.unsteered_valid_probability,
        **prefixed("slope", effect.interval(effect.slopes)),
        "plain_effect": effect.plain,
    }


def _reading(cells: dict[str, Any], compared: float, edge: float) -> str:
    """`compared` is the effect on the questions that the null ran on."""
    if cells["unsteered_valid_probability"] < LEAST_VALID_PROBABILITY:
        return OFF_FORMAT
    if cells["broken"]:
        return BROKEN
    if abs(compared) <= edge:
        return INSIDE
    if cells["low"] > 0:
        return RAISES if compared > 0 else OTHER_SIGN
    if cells["high"] < 0:
        return REVERSED if compared < 0 else OTHER_SIGN
    return UNSURE
