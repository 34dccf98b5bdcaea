"""Whose side the probe is on: the model's, or the answer key's."""

from typing import Any

import pandas as pd
from matplotlib.ticker import PercentFormatter

from roleprobe.figures.style import GREY, PALETTE, chance_line, point, rendering
from roleprobe.files.rendered import Files

AUCS = {"auc_known": "model is right", "auc_missed": "model is wrong"}
SHARES = {
    "sides_with_model": "all errors",
    "sides_with_model_unsure": "least sure third",
    "sides_with_model_middle": "middle third",
    "sides_with_model_sure": "surest third",
}
PROBES: dict[str, dict[str, Any]] = {
    "verifier": {"color": PALETTE[0], "marker": "o", "label": "trained on judging"},
    "verifier_at_candidate": {
        "color": PALETTE[1],
        "marker": "D",
        "label": "trained at the answer's token, read in the model's turn",
    },
}
APART = 0.3


def draw_sides(sides: pd.DataFrame, files: Files) -> None:
    with rendering(files, "figure_sides", (5, 4.5)) as drawn:
        above, below = drawn.subplots(2, height_ratios=[len(AUCS), len(SHARES) + 0.6])
        _panel(above, sides, AUCS, ".2f")
        above.set_title("AUC on planted errors", loc="left", fontweight="bold")
        _panel(below, sides, SHARES, ".0%")
        below.set_title(
            "Errors in which it prefers the model's\nwrong answer to the gold one",
            loc="left",
            fontweight="bold",
        )
        below.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        below.set_ylim(top=-1.2)
        below.axvspan(0.5, 1, color=PALETTE[3], alpha=0.08, lw=0)
        below.text(0.48, -0.7, "← the key's side", ha="right", color=GREY)
        below.text(0.52, -0.7, "the model's side →", color=GREY)
        if not sides["measure"].isin(list(SHARES)).any():
            below.text(0.5, 1.5, "not measured", ha="center", backgroundcolor="white")
        shown = dict(zip(*reversed(above.get_legend_handles_labels()), strict=True))
        del shown["chance"]
        drawn.legend(shown.values(), shown, loc="outside lower center")


def _panel(axes: Any, sides: pd.DataFrame, rows: dict[str, str], form: str) -> None:
    for _, row in sides[sides["measure"].isin(list(rows))].dropna(subset="value").iterrows():
        is_second = row["train_role"] != "verifier"
        place = list(rows).index(row["measure"]) + APART * (is_second - 0.4)
        point(axes, place, row["value"], row["low"], row["high"], **PROBES[row["train_role"]])
        if not is_second:
            beside = {"va": "center", "transform": axes.get_yaxis_transform()}
            axes.text(1.02, place, format(row["value"], form), color=PALETTE[0], **beside)
    chance_line(axes, vertical=True)
    axes.set_yticks(range(len(rows)), list(rows.values()))
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), xticks=[0, 0.25, 0.5, 0.75, 1])
