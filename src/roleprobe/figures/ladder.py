"""The ladder: five separate comparisons of a frozen probe, each beside a retrained one."""

from typing import Any

import pandas as pd

from roleprobe.figures.style import GREY, PALETTE, chance_line, point, rendering
from roleprobe.files.rendered import Files

STEPS = {
    "wording": "judging →\njudging in other words",
    "site": "before Yes or No →\nat the answer's token",
    "role": "judging an answer →\ngiving it",
    "label": "planted errors →\nthe model's own",
    "timing": "after the answer →\nbefore it",
}
# By column: the columns of its interval, its place within the row, and its look.
POINTS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "from_auc": ("from_auc_", -0.24, {"color": PALETTE[0], "marker": "o", "label": "before"}),
    "auc": ("", 0, {"color": PALETTE[3], "marker": "^", "label": "after, the same probe"}),
    "ceiling": (
        "ceiling_",
        0.24,
        {"color": PALETTE[2], "marker": "s", "label": "after, retrained"},
    ),
}


def draw_ladder(ladder: pd.DataFrame, verdict: pd.Series, files: Files) -> None:
    steps = ladder[ladder["chosen"].astype(bool)].set_index("step")
    obstacles = verdict["obstacles"].split() if pd.notna(verdict["obstacles"]) else []
    with rendering(files, "figure_ladder", (6.2, 4.3)) as drawn:
        axes = drawn.subplots()
        for place, step in enumerate(STEPS):
            axes.axhspan(place - 0.45, place + 0.45, color="0.95", lw=0, zorder=0)
            loss = "not\nmeasured"
            if step in steps.index:
                loss = _row(axes, place, steps.loc[step])
            look: dict[str, Any] = {"fontweight": "bold"} if step in obstacles else {"color": GREY}
            axes.text(1.02, place, loss, va="center", transform=axes.get_yaxis_transform(), **look)
        chance_line(axes, vertical=True)
        axes.set_yticks(range(len(STEPS)), [f"{step}: {text}" for step, text in STEPS.items()])
        axes.set(ylim=(len(STEPS) - 0.5, -0.5), xlabel="AUC, with 95% interval")
        shown = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        drawn.legend(shown.values(), shown, loc="outside upper center", ncols=4)


def _row(axes: Any, place: int, row: pd.Series) -> str:
    """Draws one comparison, and gives its loss in words."""
    for column, (prefix, shift, style) in POINTS.items():
        point(axes, place + shift, row[column], row[f"{prefix}low"], row[f"{prefix}high"], **style)
    if pd.isna(row["loss"]):
        return "no signal\nto lose"
    return f"loss {row['loss']:z.2f}\n({row['loss_low']:z.2f} to {row['loss_high']:z.2f})"
