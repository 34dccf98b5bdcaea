"""What abstaining buys."""

from pathlib import Path

from matplotlib.ticker import PercentFormatter

from roleprobe.figures.style import GREY, PALETTE, band, figure
from roleprobe.tables.csv_files import read_table

LINES = {
    "monitor": ("monitor", {"color": PALETTE[2], "linestyle": "-"}),
    "confidence": ("output confidence alone", {"color": PALETTE[1], "linestyle": "-."}),
}


def draw_risk_coverage(table: Path, out: Path) -> None:
    curves = read_table(table)
    with figure(out, "figure_risk_coverage", (6.4, 3.7)) as drawn:
        axes = drawn.subplots()
        for detector, (label, style) in LINES.items():
            band(axes, curves[curves["detector"] == detector], "coverage", "risk", label, **style)
        overall = curves["risk"].iloc[-1]
        axes.axhline(overall, color=GREY, linestyle="--", lw=0.9, label="abstaining at random")
        axes.set(xlabel="questions answered", ylabel="errors among them, with 95% interval")
        axes.set_ylim(bottom=0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        drawn.legend(loc="outside upper center", ncols=3)
