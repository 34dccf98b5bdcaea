"""The look that all figures share, and how they are saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib import rc_context
from matplotlib.figure import Figure

from roleprobe.atomic import atomic

PALETTE = sns.color_palette("colorblind")
GREY = "0.35"
# Colour, marker and dashes all differ, so that the lines survive printing in grey.
PAIRS: dict[tuple[str, str], dict[str, Any]] = {
    ("verifier", "verifier"): {"color": PALETTE[0], "marker": "o", "linestyle": "-"},
    ("generator", "generator"): {"color": PALETTE[2], "marker": "s", "linestyle": "-"},
    ("verifier", "generator"): {"color": PALETTE[3], "marker": "^", "linestyle": "--"},
    ("generator", "verifier"): {"color": PALETTE[4], "marker": "v", "linestyle": ":"},
}
STYLE = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("paper", font_scale=1.1),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Journals refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "text.parse_math": False,
}


@contextmanager
def figure(folder: Path, name: str, size: tuple[float, float]) -> Iterator[Figure]:
    with rc_context(STYLE):
        drawn = Figure(size, layout="constrained")
        yield drawn
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic(folder / f"{name}.{kind}") as partial:
                drawn.savefig(partial, format=kind, dpi=200, metadata=metadata)


def chance_line(axes: Any, vertical: bool = False) -> None:
    line = axes.axvline if vertical else axes.axhline
    line(0.5, color=GREY, linestyle="--", linewidth=0.9, label="chance", zorder=1.5)


def band(axes: Any, table: Any, x: str, y: str, label: str | None, **style: Any) -> None:
    """A line with its interval, from the columns `low` and `high`."""
    places = table[x].astype(float)
    sns.lineplot(x=places, y=table[y], label=label, ax=axes, legend=False, errorbar=None, **style)
    if len(table) == 1:
        axes.vlines(places, table["low"], table["high"], color=style["color"])
    axes.fill_between(places, table["low"], table["high"], color=style["color"], alpha=0.15, lw=0)
