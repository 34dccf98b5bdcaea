"""A study's figures: the paper's four, and the controls."""

from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns

from roleprobe.figures.style import GREY, PAIRS, PALETTE, band, chance_line, figure
from roleprobe.tables.csv_files import read_table

BARS = {
    "within_verifier": ("verifier", "verifier", ""),
    "within_generator": ("generator", "generator", "ceiling, "),
    "transfer_best": ("verifier", "generator", "best, "),
    "reverse": ("generator", "verifier", ""),
}


def draw_figures(tables: Path, out: Path) -> None:
    headline = read_table(tables / "headline.csv").set_index("signal")
    _main(headline, out)
    _transfer_matrix(read_table(tables / "transfer_matrix.csv"), out)
    _layer_sweep(read_table(tables / "layer_sweep.csv"), out)
    _cosine(read_table(tables / "cosine.csv"), out)
    _controls(read_table(tables / "controls.csv"), headline, out)


def _main(headline: pd.DataFrame, out: Path) -> None:
    bars = headline.loc[list(BARS)]
    names = [
        f"{train}\n→ {test}\n({note}layer {bars.loc[signal, 'layer']})"
        for signal, (train, test, note) in BARS.items()
    ]
    colours = [PAIRS[train, test]["color"] for train, test, _ in BARS.values()]
    with figure(out, "figure_main", (6.4, 3.7)) as drawn:
        axes = drawn.subplots()
        values = bars["value"].to_numpy()
        sns.barplot(x=names, y=values, hue=names, palette=colours, saturation=1, width=0.6, ax=axes)
        axes.vlines(range(len(bars)), bars["low"], bars["high"], color="black", linewidth=1.3)
        for place, (value, high) in enumerate(zip(values, bars["high"], strict=True)):
            axes.text(place, max(high, 0.5) + 0.02, f"{value:.3f}", ha="center")
        chance_line(axes)
        axes.set(ylim=(0, 1.08), ylabel="AUC, with 95% interval", xlabel="trained on → tested on")
        axes.legend(loc="upper right")


def _transfer_matrix(matrix: pd.DataFrame, out: Path) -> None:
    roles = list(dict.fromkeys(matrix["train_role"]))
    text = [f"{row.auc:.2f}\n{row.low:.2f}–{row.high:.2f}" for row in matrix.itertuples()]
    cells = matrix.assign(text=text).set_index(["train_role", "test_role"])
    values, notes = (cells[name].unstack().loc[roles, roles] for name in ("auc", "text"))
    side = 1.0 * len(roles) + 1
    with figure(out, "figure_transfer_matrix", (side + 1.2, side)) as drawn:
        axes = drawn.subplots()
        bar = {"label": "AUC (0.5 is chance)"}
        colours = {"cmap": "RdBu", "vmin": 0, "vmax": 1, "cbar_kws": bar}
        sns.heatmap(values, annot=notes, fmt="", linewidths=1, ax=axes, **colours)
        drawn.axes[1].axhline(0.5, color=GREY, linestyle="--")
        title = f"Layer {matrix['layer'].iloc[0]}, with 95% intervals"
        axes.set(xlabel="tested on", ylabel="trained on", title=title)


def _layer_sweep(sweep: pd.DataFrame, out: Path) -> None:
    with figure(out, "figure_layersweep", (6.4, 3.9)) as drawn:
        axes = drawn.subplots()
        pairs = sweep.groupby(["train_role", "test_role"])
        for pair, style in PAIRS.items():
            band(axes, pairs.get_group(pair), "layer", "auc", " → ".join(pair), **style)
        chance_line(axes)
        axes.set(xlabel="layer", ylabel="AUC, with 95% interval", xticks=_ticks(sweep))
        drawn.legend(loc="outside upper center", ncols=3)


def _cosine(cosine: pd.DataFrame, out: Path) -> None:
    layers = cosine["layer"].astype(float)
    with figure(out, "figure_cosine", (6.4, 3.9)) as drawn:
        axes = drawn.subplots()
        edges = layers if len(layers) > 1 else [layers[0] - 0.5, layers[0] + 0.5]
        floor: dict[str, Any] = {"color": "0.85", "label": "floor: shuffled labels (95%)"}
        axes.fill_between(edges, cosine["floor_low"], cosine["floor_high"], **floor)
        axes.axhline(0, color=GREY, linestyle="--", linewidth=0.9)
        for column, label, style in (
            ("ceiling", "ceiling: one shared axis", PAIRS["generator", "generator"]),
            ("cosine", "cosine between the probes", PAIRS["verifier", "verifier"]),
        ):
            sns.lineplot(x=layers, y=cosine[column], label=label, legend=False, ax=axes, **style)
        blind = cosine[~cosine["informative"]]
        if len(blind):
            ring = {"s": 130, "facecolors": "none", "edgecolors": PALETTE[3], "zorder": 3}
            label = "a probe too noisy: the cosine cannot tell"
            axes.scatter(blind["layer"].astype(float), blind["cosine"], label=label, **ring)
        axes.set(xlabel="layer", ylabel="cosine, full residual space", xticks=_ticks(cosine))
        drawn.legend(loc="outside upper center", ncols=2)


def _controls(controls: pd.DataFrame, headline: pd.DataFrame, out: Path) -> None:
    shown = controls.dropna(subset="auc")
    groups = list(shown.groupby("question", sort=False))
    heights = [len(group) + 0.4 for _, group in groups]
    with figure(out, "figure_controls", (6.8, 0.21 * len(shown) + 0.42 * len(groups) + 1)) as drawn:
        panels = drawn.subplots(len(groups), sharex=True, height_ratios=heights)
        for axes, (question, group) in zip(panels, groups, strict=True):
            for signal, label, test in (
                ("within_generator", "ceiling", "generator"),
                ("transfer_selected", "transfer", "verifier"),
            ):
                style = PAIRS[test, "generator"] | {"marker": "", "linewidth": 1}
                axes.axvline(headline.loc[signal, "value"], label=label, **style)
            chance_line(axes, vertical=True)
            places = range(len(group))
            axes.hlines(places, group["low"], group["high"], color="black", linewidth=1)
            axes.plot(group["auc"], places, "o", color="black", markersize=4)
            axes.set_yticks(places, group["meaning"])
            axes.set_ylim(len(group) - 0.4, -0.6)
            axes.set_title(question, loc="left", fontweight="bold", fontsize="medium")
        panels[-1].set_xlabel("AUC, with 95% interval")
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)


def _ticks(table: pd.DataFrame) -> list[int]:
    layers = sorted(set(table["layer"]))
    return layers[:: 1 + len(layers) // 17]
