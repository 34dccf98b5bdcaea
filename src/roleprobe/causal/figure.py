"""`figure_causal`: each direction's effect against the dose, and beside the null."""

from typing import Any

import pandas as pd

from roleprobe.causal.settings import DIRECTION_ROLES, TEST_ROLES
from roleprobe.figures.style import GREY, PALETTE, rendering
from roleprobe.files.csv_files import Tables
from roleprobe.files.rendered import Files

STYLES = {
    role: {"color": PALETTE[colour], "marker": marker}
    for role, colour, marker in zip(DIRECTION_ROLES, (0, 9, 3, 2), "oD^s", strict=True)
}
OUTCOMES = {"verifier": "the verdict “wrong”", "forced_answer": "not repeating the answer"}
NULL_STYLE = {"color": "0.85", "zorder": 0, "linewidth": 0}


def draw_causal(tables: Tables) -> Files:
    effects, doses, files = tables["causal"], tables["causal_doses"], Files()
    places = [(layer, role) for layer in effects["layer"].unique() for role in TEST_ROLES]
    with rendering(files, "figure_causal", (8.6, 0.5 + 2.6 * len(places))) as drawn:
        parts: Any = drawn.subfigures(len(places), 1)
        for part, (layer, role) in zip(parts, places, strict=True):
            own, curves = (
                t[(t["layer"] == layer) & (t["test_role"] == role)] for t in (effects, doses)
            )
            part.suptitle(
                f"In {role}, layer {layer}: log-odds of {OUTCOMES[role]}",
                x=0.01,
                ha="left",
                weight="bold",
            )
            by_dose, *panels = part.subplots(1, 3, width_ratios=(1.35, 1, 1))
            _curves(by_dose, curves, own[own["intervention"] == "add"]["null_high"].iloc[0])
            for axes, intervention in zip(panels, ("add", "erase"), strict=True):
                _effects(axes, own[own["intervention"] == intervention])
        first = parts[0].axes[0]
        if effects["broken"].any() or doses["broken"].any():
            first.plot([], [], "x", color="black", label="breaks the model")
        handles, labels = first.get_legend_handles_labels()
        drawn.legend(
            handles, labels, loc="outside lower center", ncols=6, title="Direction fitted in"
        )
    return files


def _curves(axes: Any, table: pd.DataFrame, edge: float) -> None:
    for direction, own in table.groupby("direction", sort=False):
        style = STYLES[str(direction)]
        # Every effect is 0 at a dose of 0.
        dose, effect, low, high = ([0, *own[name]] for name in ("dose", "effect", "low", "high"))
        axes.plot(dose, effect, label=direction, markevery=slice(1, None), **style)
        axes.fill_between(dose, low, high, color=style["color"], alpha=0.12, linewidth=0)
        _cross_out(axes, own["dose"][own["broken"]], own["effect"][own["broken"]])
    axes.bar(1, 2 * edge, width=0.12, bottom=-edge, label="null", **NULL_STYLE | {"color": "0.75"})
    axes.use_sticky_edges = False
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(
        title=f"add, by dose (questions: {table['questions'].iloc[0]})",
        xlabel="Dose, in lengths of the role's own direction",
        ylabel="Effect",
    )


def _effects(axes: Any, table: pd.DataFrame) -> None:
    first = table.iloc[0]
    axes.axhspan(first["null_low"], first["null_high"], **NULL_STYLE)
    axes.axhline(0, color=GREY, linewidth=0.8)
    for place, row in enumerate(table.to_dict("records")):
        style = STYLES[row["direction"]]
        axes.vlines(place, row["low"], row["high"], color=style["color"])
        axes.plot(place, row["effect"], **style)
        if row["broken"]:
            _cross_out(axes, place, row["effect"])
    shares = ["–" if pd.isna(share) else f"{share:.2f}" for share in table["share"]]
    axes.set_xticks(range(len(table)), shares)
    axes.set(
        title=f"{first['intervention']} (questions: {first['questions']})",
        xlabel="Share" if table["share"].notna().any() else "No share",
        xlim=(-0.6, len(table) - 0.4),
    )


def _cross_out(axes: Any, x: Any, y: Any) -> None:
    axes.plot(x, y, "x", color="black", markersize=9, zorder=3)
