"""The ladder: how much of its signal the verifier's probe has left at each rung."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from roleprobe.figures.style import GREY, PALETTE
from roleprobe.files.csv_files import Tables

SIZE = (6.4, 4.4)
RUNGS = {
    "start": "judges a\nshown answer",
    "wording": "judges it in\nother words",
    "role": "is made to\ngive it",
    "label": "has given its\nown answer",
    "timing": "is about to\nanswer",
}
PROBES: dict[str, dict[str, Any]] = {
    "verifier": {"color": PALETTE[0], "marker": "o", "label": "verifier's probe"},
    "verifier_at_candidate": {
        "color": PALETTE[1],
        "marker": "D",
        "label": "trained at the candidate's token",
    },
}
OBSTACLES = {
    "site": "the token that is read",
    "role_and_label": "role and label together",
    "unknown": "not shown",
}
APART = 0.12
HIGHEST = 1.5


def draw_ladder(drawn: Figure, tables: Tables) -> None:
    ladder, verdict = tables["ladder"].query("chosen"), tables["verdict"].iloc[0]
    axes, places = drawn.subplots(), {step: place for place, step in enumerate(RUNGS)}
    ladder = ladder.assign(place=ladder["step"].map(places))
    shown = ladder[ladder["has_signal"]]
    top = min(max([1.0, *shown["share_high"]]), HIGHEST) + 0.05
    for index, (probe, rungs) in enumerate(shown.groupby("train_role")):
        _shares(axes, rungs, index * APART, top, PROBES[str(probe)])
    own, other = (shown[shown["train_role"] == probe] for probe in PROBES)
    kept = "kept: its largest share from here on"
    axes.plot(own["place"], own["kept"], color=PALETTE[0], lw=2.2, alpha=0.55, label=kept)
    if len(other):
        axes.plot(other["place"] + APART, other["kept"], ":", color=PALETTE[1], label=kept)
    lost = verdict["lost_at"].split() if pd.notna(verdict["lost_at"]) else []
    if lost:
        start, end = places[lost[0]] - 1, places[lost[-1]]
        obstacle = OBSTACLES.get(verdict["obstacle"], verdict["obstacle"])
        axes.set_title(f"Largest loss (shaded): {verdict['loss']:.0%}. Obstacle: {obstacle}")
        axes.axvspan(start, end, color=PALETTE[3], alpha=0.13, lw=0)
    for step, place in places.items():
        if place:
            weight = "bold" if step in lost else "normal"
            axes.text(place - 0.5, top + 0.03, f"{step} →", ha="center", fontweight=weight)
        if step not in set(own["step"]):
            note = "no signal\nof its own" if step in set(ladder["step"]) else "left out"
            axes.text(place, 0.5, note, ha="center", va="center", color=GREY, style="italic")
    for level in (0, 1):
        axes.axhline(level, color=GREY, linestyle="--", linewidth=0.7, zorder=0)
    axes.set_xticks(list(places.values()), list(RUNGS.values()))
    axes.set(xlim=(-0.4, len(RUNGS) - 0.6), ylim=(-0.05, top + 0.13), xlabel="read when the model")
    axes.set_ylabel("share of what a probe trained\nthere reaches, with 95% interval")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if len(shown):
        drawn.legend(loc="outside lower center", ncols=2)


def _shares(
    axes: Any, rungs: pd.DataFrame, shift: float, top: float, style: dict[str, Any]
) -> None:
    """What lies above the axis is drawn at its top, as an arrow."""
    places, beyond = rungs["place"] + shift, rungs["share"] > top
    low, high = (np.minimum(rungs[name], top) for name in ("share_low", "share_high"))
    axes.vlines(places, low, high, color=style["color"], linewidth=1.3)
    axes.plot(places[~beyond], rungs["share"][~beyond], linestyle="", markersize=6, **style)
    axes.plot(places[beyond], high[beyond], "^", color=style["color"])
