"""`tables/causal.csv` and `tables/causal_doses.csv`, from each question's outcomes."""

import math
from typing import Any

import numpy as np
import pandas as pd

from roleprobe.causal.directions import NULL
from roleprobe.findings.cells import estimate, prefixed
from roleprobe.statistics.settings import Bootstrap
from roleprobe.statistics.share import Share

BROKEN, INSIDE = "breaks the model", "inside the null"
UNSURE, RAISES, REVERSED = "interval includes 0", "beats the null", "beats the null, reversed"
# An intervention must leave this part of the unsteered probability on valid answers.
LEAST_VALID_KEPT = 0.5
# In log-odds. Rounding alone moves an outcome by less.
NARROWEST_NULL = 1e-3


class Tested:
    """One role's outcomes at one layer."""

    def __init__(self, outcomes: pd.DataFrame, bootstrap: Bootstrap) -> None:
        self._bootstrap = bootstrap
        ordered = outcomes.sort_values(["question_id", "label"])
        columns = [ordered[name].to_numpy() for name in ("doubt", "valid_probability")]
        groups = ordered.groupby(["direction", "intervention", "dose"]).indices
        # Each as (doubt, valid probability) by questions by (gold answer, distractor).
        self._found = {
            key: np.array(columns)[:, rows.reshape(-1, 2)] for key, rows in groups.items()
        }
        names = outcomes["direction"].unique()
        self.nulls = [name for name in names if name.startswith(NULL)]
        self.directions = [name for name in names if name and name not in self.nulls]
        self.doses = sorted(set(outcomes.loc[outcomes["intervention"] == "add", "dose"].abs()))
        with_null = ordered.loc[ordered["direction"] == self.nulls[0], "question_id"]
        self._has_null = ordered["question_id"].drop_duplicates().isin(with_null).to_numpy()
        self.null_count = int(self._has_null.sum())

    def effect(
        self, direction: str, intervention: str, dose: float = 1.0, null_questions: bool = False
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Its draws, and the cells that describe it."""
        doses = (dose, -dose) if intervention == "add" else (dose,)
        keys = [("", "none", 0.0), *((direction, intervention, signed) for signed in doses)]
        found = [self._found[key] for key in keys]
        if null_questions:
            found = [f[:, self._has_null] if f.shape[1] > self.null_count else f for f in found]
        plain, *steered = (doubt for doubt, _ in found)
        if intervention == "add":
            effects = (steered[0] - steered[1]).mean(1) / 2
        else:
            effects = np.diff(plain - steered[0])[:, 0]
        size = len(effects)
        random = np.random.default_rng(self._bootstrap.seed)
        resamples = random.integers(size, size=(self._bootstrap.resamples, size))
        draws = effects[np.vstack([np.arange(size), resamples])].mean(1)
        unsteered, *valid = (probabilities.mean() for _, probabilities in found)
        return draws, {
            **estimate(draws, "effect"),
            "questions": size,
            "valid_probability": min(valid),
            "unsteered_valid_probability": unsteered,
            "broken": min(valid) < LEAST_VALID_KEPT * unsteered,
        }

    def null_edge(self, intervention: str) -> float:
        """A further null direction's effect is larger than this at most one time in twenty."""
        sizes = sorted(
            abs(self.effect(name, intervention, null_questions=True)[0][0]) for name in self.nulls
        )
        return max(sizes[math.ceil(0.95 * (len(sizes) + 1)) - 1], NARROWEST_NULL)


def causal_tables(outcomes: pd.DataFrame, bootstrap: Bootstrap) -> dict[str, pd.DataFrame]:
    effects, doses = [], []
    for (layer, role), own in outcomes.groupby(["layer", "test_role"], sort=False):
        tested, place = Tested(own, bootstrap), {"test_role": role, "layer": layer}
        for intervention in ("add", "erase"):
            effects += _effect_rows(tested, place, intervention)
        for direction in tested.directions:
            for dose in tested.doses:
                cells = tested.effect(direction, "add", dose, null_questions=True)[1]
                doses.append({"direction": direction, **place, "dose": dose, **cells})
    return {"causal": pd.DataFrame(effects), "causal_doses": pd.DataFrame(doses)}


def _effect_rows(tested: Tested, place: dict[str, Any], intervention: str) -> list[dict[str, Any]]:
    edge = tested.null_edge(intervention)
    own, own_cells = tested.effect(place["test_role"], intervention)
    rows = []
    for direction in tested.directions:
        draws, cells = tested.effect(direction, intervention)
        has_share = _reading(own_cells, edge) == RAISES and not cells["broken"]
        reading = _reading(cells, edge)
        rows.append(
            {"direction": direction, **place, "intervention": intervention}
            | {name: cells.pop(name) for name in ("effect", "low", "high")}
            | {"null_low": -edge, "null_high": edge}
            | prefixed("share", _share(draws, own) if has_share else (np.nan,) * 3)
            | {"reading": reading, **cells, "null_questions": tested.null_count}
        )
    return rows


def _share(draws: np.ndarray, own: np.ndarray) -> tuple[float, float, float]:
    """A resample in which the role's own direction does nothing could mean any share."""
    shares = draws / np.where(own > 0, own, np.nan)
    return Share(np.nan_to_num(shares, nan=-np.inf), np.nan_to_num(shares, nan=np.inf)).interval()


def _reading(cells: dict[str, Any], edge: float) -> str:
    if cells["broken"]:
        return BROKEN
    if abs(cells["effect"]) <= edge:
        return INSIDE
    return RAISES if cells["low"] > 0 else REVERSED if cells["high"] < 0 else UNSURE
