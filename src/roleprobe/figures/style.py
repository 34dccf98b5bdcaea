"""The look that all figures share, and how they are saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import seaborn as sns
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import AutoLocator

from roleprobe.files.rendered import Files

PALETTE = sns.color_palette("colorblind")
GREY = "0.35"
MOST_TICK_STEPS = 9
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
def rendering(files: Files, name: str, size: tuple[float, float]) -> Iterator[Figure]:
    """A figure to draw on, which then joins `files` as PNG and PDF."""
    with rc_context(STYLE):
        drawn = Figure(size, layout="constrained")
        yield drawn
        _settle_ticks(drawn)
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            drawn.savefig(content := BytesIO(), format=kind, dpi=200, metadata=metadata)
            files[f"{name}.{kind}"] = content.getvalue()
            # The layout is the slower half of saving, and once is enough.
            drawn.set_layout_engine(None)


def _settle_ticks(drawn: Figure) -> None:
    """Ticks and layout each follow the other, which can leave the last label off the page."""
    ConstrainedLayoutEngine().execute(drawn)
    for axis in (axis for axes in drawn.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(locator := axis.get_major_locator(), AutoLocator):
            locator.set_params(nbins=min(max(axis.get_tick_space(), 1), MOST_TICK_STEPS))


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


def point(axes: Any, place: float, value: float, low: float, high: float, **style: Any) -> None:
    """A value on a horizontal axis, with its interval."""
    axes.hlines(place, low, high, color=style["color"], linewidth=1.3)
    axes.plot(value, place, linestyle="", markersize=5.5, clip_on=False, **style)
