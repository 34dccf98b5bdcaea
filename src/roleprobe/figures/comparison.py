"""All studies of a run, by relative depth."""

from itertools import cycle
from pathlib import Path

from roleprobe.figures.style import PALETTE, band, chance_line, figure
from roleprobe.files.csv_files import read_table

PANELS = (("verifier", "verifier"), ("generator", "generator"), ("verifier", "generator"))


def draw_comparison(table: Path, out: Path) -> None:
    sweeps = read_table(table)
    studies = list(sweeps.groupby(["dataset", "model", "variant"], sort=False))
    with figure(out, "figure_comparison", (8.4, 3.2 + 0.1 * len(studies))) as drawn:
        panels = drawn.subplots(1, len(PANELS), sharey=True)
        for axes, (train, test) in zip(panels, PANELS, strict=True):
            looks = zip(cycle(PALETTE), cycle("os^vDPX"))
            for (names, study), (colour, marker) in zip(studies, looks, strict=False):
                line = study[(study["train_role"] == train) & (study["test_role"] == test)]
                label = " / ".join(names).removesuffix(" / default")
                band(axes, line, "relative_depth", "auc", label, color=colour, marker=marker)
            chance_line(axes)
            axes.set(title=f"{train} → {test}", xlabel="relative depth", xlim=(0, 1.04))
            axes.set_ylabel("AUC, with 95% interval")
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
