"""What abstaining buys."""

from matplotlib.ticker import PercentFormatter

from roleprobe.figures.style import GREY, PALETTE, band, rendering
from roleprobe.files.rendered import Files
from roleprobe.monitor.export import ExportedMonitor

LINES = {
    "monitor": ("monitor", {"color": PALETTE[2], "linestyle": "-"}),
    "confidence": ("top probability, margin and entropy", {"color": PALETTE[1], "linestyle": "-."}),
}


def draw_risk_coverage(monitor: ExportedMonitor | None) -> Files | None:
    if monitor is None:
        return None
    curves, files = monitor.risk, Files()
    with rendering(files, "figure_risk_coverage", (6.4, 3.7)) as drawn:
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
    return files
