"""All studies of a run: their three answers, and their AUCs by relative depth."""

from itertools import cycle

import pandas as pd

from roleprobe.figures.studies import draw_verdicts
from roleprobe.figures.style import PALETTE, band, chance_line, rendering
from roleprobe.files.csv_files import Tables
from roleprobe.files.rendered import Files
from roleprobe.findings.comparison import title_of

STUDY = ["model", "dataset", "variant"]
PANELS = (("verifier", "verifier"), ("generator", "generator"), ("verifier", "generator"))


def draw_comparison(tables: Tables) -> Files:
    verdicts = {title_of(*row[STUDY]): row for _, row in tables["verdicts"].iterrows()}
    return draw_verdicts(verdicts) | _draw_sweeps(tables["layer_sweeps"])


def _draw_sweeps(sweeps: pd.DataFrame) -> Files:
    files, studies = Files(), list(sweeps.groupby(STUDY, sort=False))
    with rendering(files, "figure_comparison", (8.4, 3.2 + 0.1 * len(studies))) as drawn:
        panels = drawn.subplots(1, len(PANELS), sharey=True)
        for axes, (train, test) in zip(panels, PANELS, strict=True):
            looks = zip(cycle(PALETTE), cycle("os^vDPX"))
            for (names, study), (colour, marker) in zip(studies, looks, strict=False):
                line = study[(study["train_role"] == train) & (study["test_role"] == test)]
                label = title_of(*names)
                band(axes, line, "relative_depth", "auc", label, color=colour, marker=marker)
            chance_line(axes)
            axes.set(title=f"{train} → {test}", xlabel="relative depth", xlim=(0, 1.04))
            axes.set_ylabel("AUC, with 95% interval")
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return files
