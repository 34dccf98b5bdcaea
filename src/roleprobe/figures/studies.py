"""A row for each study, and a panel for each of its three questions."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from roleprobe.figures.style import GREY, PAIRS, point, rendering
from roleprobe.files.rendered import Files
from roleprobe.findings.cells import interval_columns

OWN, JUDGING = (
    {"color": PAIRS[train, "generator"]["color"], "marker": PAIRS[train, "generator"]["marker"]}
    for train in ("generator", "verifier")
)
LEGEND = {"probe trained on judging": JUDGING, "probe trained on the model's own errors": OWN}
# Each has a title, a label, the value that means nothing, and its columns of `verdict.csv`.
PANELS = (
    (
        "Does it catch the\nmodel's own errors?",
        "AUC on those errors",
        0.5,
        {"transfer": JUDGING, "ceiling": OWN},
    ),
    (
        "Whose side is it on?",
        "errors in which it sides\nwith the model, not the key",
        0.5,
        {"sides_with_model": JUDGING},
    ),
    (
        "Is it worth having?",
        "AUC that it adds\nto the best rival",
        0,
        {"verifier_gain": JUDGING, "gain": OWN},
    ),
)
APART = 0.28
NAME_WIDTH = 26


def draw_verdicts(verdicts: Mapping[str, pd.Series]) -> Files:
    """From each study's row of `verdict.csv`, by its title."""
    files, names = Files(), [fill(name, NAME_WIDTH) for name in verdicts]
    lines = max(2, *(name.count("\n") + 1 for name in names))
    with rendering(files, "figure_studies", (8.4, 1.6 + 0.2 * lines * len(names))) as drawn:
        panels = drawn.subplots(1, len(PANELS), sharey=True)
        for axes, (title, label, nothing, series) in zip(panels, PANELS, strict=True):
            for place, found in enumerate(verdicts.values()):
                _row(axes, place, found, series)
            axes.axvline(nothing, color=GREY, linestyle="--", linewidth=0.9, zorder=1.5)
            axes.set_title(title, fontweight="bold")
            axes.set_xlabel(label)
            axes.tick_params(axis="y", length=0)
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panels[0].set_yticks(range(len(names)), names)
        panels[0].set_ylim(len(names) - 0.5, -0.5)
        panels[1].set(xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0%", "50%", "100%"])
        handles = [Line2D([], [], **style) for style in LEGEND.values()]
        drawn.legend(handles, LEGEND, loc="outside lower center", ncols=len(LEGEND))
    return files


def _row(axes: Any, place: int, found: pd.Series, series: Mapping[str, Any]) -> None:
    if place % 2:
        axes.axhspan(place - 0.5, place + 0.5, color="0.95", lw=0, zorder=0)
    if found[list(series)].isna().all():
        where = {"ha": "center", "va": "center", "transform": axes.get_yaxis_transform()}
        axes.text(0.5, place, "not measured", color=GREY, backgroundcolor="white", **where)
    for index, (name, style) in enumerate(series.items()):
        shift = APART * (index - (len(series) - 1) / 2)
        # A probe that is not shown to judge can lean either way by chance.
        hollow = name == "sides_with_model" and found["sides_with"] == "unknown"
        face = {"markerfacecolor": "white"} if hollow else {}
        value, low, high = found[interval_columns(name)].astype(float)
        point(axes, place + shift, value, low, high, **style, **face)
