"""`figure_causal`: each direction's effect beside the null, and against the dose."""

from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from roleprobe.causal.settings import DIRECTION_ROLES, TEST_ROLES
from roleprobe.causal.tables import OFF_FORMAT
from roleprobe.figures.style import GREY, PALETTE, rendering
from roleprobe.files.csv_files import Tables
from roleprobe.files.rendered import Files

STYLES: dict[str, dict[str, Any]] = {
    role: {"color": PALETTE[colour], "marker": marker}
    for role, colour, marker in zip(DIRECTION_ROLES, (0, 9, 3, 2), "oD^s", strict=True)
}
PLACES = {"verifier": "While it judges", "forced_answer": "In its own turn"}
MEASURES = {
    "add": "add: doubt at even\nodds, in log-odds",
    "erase": "erase: gap lost,\nin log-odds",
}
NULL_COLOUR = "0.85"
CROSS: dict[str, Any] = {"marker": "x", "color": "black", "markersize": 9, "linestyle": ""}
TICK: dict[str, Any] = {"marker": "|", "color": "black", "markersize": 9, "linestyle": ""}
# In inches. Narrow, so that the text can still be read on a phone.
WIDTH, ROW_HEIGHT = 4.6, 2.15


def draw_causal(tables: Tables) -> Files:
    effects, doses, files = tables["causal"], tables["causal_doses"], Files()
    count = effects["layer"].nunique()
    with rendering(files, "figure_causal", (WIDTH, 0.5 + 3 * ROW_HEIGHT * count)) as drawn:
        grid: Any = drawn.subfigures(3 * count, 1)
        parts = iter(grid)
        for layer, own in effects.groupby("layer", sort=False):
            for role in TEST_ROLES:
                _role(next(parts), own[own["test_role"] == role])
            _doses(next(parts), doses[doses["layer"] == layer])
        first = effects.iloc[0]
        keys: list[Any] = [Patch(color=NULL_COLOUR, label="null directions, 95%")]
        if first["null_questions"] < first["questions"]:
            label = f"effect on the null's {first['null_questions']} questions"
            keys.append(Line2D([], [], label=label, **TICK))
        if effects["broken"].any() or doses["broken"].any():
            keys.append(Line2D([], [], label="breaks the model", **CROSS))
        drawn.legend(handles=keys, loc="outside lower center", ncols=2, handlelength=1)
    return files


def _title(part: Any, text: str, first: pd.Series, remark: str = "") -> None:
    title = f"{text} (layer {first['layer']}, {first['questions']} questions){remark}"
    part.suptitle(title, x=0.01, ha="left", weight="bold", size="medium")


def _role(part: Any, table: pd.DataFrame) -> None:
    first = table.iloc[0]
    warning = "\nNot to be relied on: few valid answers" if first["reading"] == OFF_FORMAT else ""
    _title(part, PLACES[first["test_role"]], first, warning)
    for axes, intervention in zip(part.subplots(1, 2, sharey=True), MEASURES, strict=True):
        _effects(axes, table[table["intervention"] == intervention])
        axes.set_xlabel(MEASURES[intervention])
    part.axes[0].set_ylabel("Direction of")


def _effects(axes: Any, table: pd.DataFrame) -> None:
    first = table.iloc[0]
    axes.axvspan(first["null_low"], first["null_high"], color=NULL_COLOUR, zorder=0, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    for place, row in enumerate(table.to_dict("records")):
        style = STYLES[row["direction"]]
        axes.hlines(place, row["low"], row["high"], color=style["color"])
        axes.plot(row["effect"], place, **style)
        if row["null_questions"] < row["questions"]:
            axes.plot(row["compared_effect"], place, **TICK)
        if row["broken"]:
            axes.plot(row["effect"], place, **CROSS)
    axes.set_yticks(
        range(len(table)), [fill(name.replace("_", " "), 13) for name in table["direction"]]
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.set_ylim(len(table) - 0.5, -0.5)


def _doses(part: Any, table: pd.DataFrame) -> None:
    _title(part, "add, by dose", table.iloc[0])
    for axes, role in zip(part.subplots(1, 2), TEST_ROLES, strict=True):
        for direction, own in table[table["test_role"] == role].groupby("direction", sort=False):
            style = STYLES[str(direction)]
            # Every effect is 0 at a dose of 0.
            dose, effect, low, high = ([0, *own[n]] for n in ("dose", "effect", "low", "high"))
            axes.plot(dose, effect, markevery=slice(1, None), **style)
            axes.fill_between(dose, low, high, color=style["color"], alpha=0.12, linewidth=0)
            axes.plot(own["dose"][own["broken"]], own["effect"][own["broken"]], **CROSS)
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(title=PLACES[role], xlabel="Dose")
    part.axes[0].set_ylabel("Log-odds")
