"""A study's figures: the sides, the ladder, the paper's four, and the controls."""

from typing import Any

import pandas as pd
import seaborn as sns

from roleprobe.figures.ladder import draw_ladder
from roleprobe.figures.sides import draw_sides
from roleprobe.figures.style import GREY, PAIRS, PALETTE, band, chance_line, rendering
from roleprobe.files.csv_files import Tables
from roleprobe.files.rendered import Files

BARS = {
    "within_verifier": ("verifier", "verifier", ""),
    "within_generator": ("generator", "generator", " (ceiling)"),
    "transfer_verdict": ("verifier", "generator", " (transfer)"),
    "reverse": ("generator", "verifier", ""),
}
NULL_BAND: dict[str, Any] = {"color": "0.82", "label": "verifier → generator, labels permuted"}


def draw_figures(tables: Tables) -> Files:
    headline, files = tables["headline"].set_index("signal"), Files()
    draw_sides(tables["sides"], files)
    draw_ladder(tables["ladder"], tables["verdict"].iloc[0], files)
    _main(headline, tables["verdict"].iloc[0], files)
    _transfer_matrix(tables["transfer_matrix"], files)
    _layer_sweep(tables["layer_sweep"], files)
    _cosine(tables["cosine"], files)
    _controls(tables["controls"], headline, files)
    return files


def _main(headline: pd.DataFrame, verdict: pd.Series, files: Files) -> None:
    bars, places = headline.loc[list(BARS)], range(len(BARS))
    names = [
        f"{train} →\n{test}{note}\n{_layers(layers)}"
        for (train, test, note), layers in zip(BARS.values(), bars["layers"], strict=True)
    ]
    colours = [PAIRS[train, test]["color"] for train, test, _ in BARS.values()]
    with rendering(files, "figure_main", (6.4, 3.7)) as drawn:
        axes, transfer = drawn.subplots(), list(BARS).index("transfer_verdict")
        around = [transfer - 0.42, transfer + 0.42]
        axes.fill_between(around, verdict["null_low"], verdict["null_high"], **NULL_BAND)
        axes.bar(places, bars["value"] - 0.5, 0.55, bottom=0.5, color=colours)
        axes.vlines(places, bars["low"], bars["high"], color="black", linewidth=1.3)
        for place, value, high in zip(places, bars["value"], bars["high"], strict=True):
            axes.text(place, max(high, 0.5) + 0.01, f"{value:.3f}", ha="center")
        chance_line(axes)
        axes.use_sticky_edges = False
        axes.margins(y=0.1)
        axes.set_xticks(places, names)
        axes.set(ylabel="AUC, with 95% interval", xlabel="trained on → tested on")
        drawn.legend(loc="outside upper center", ncols=2)


def _layers(listed: str) -> str:
    first, *others = listed.split()
    if len(others) > 2:
        return f"layers {first} to {others[-1]}"
    return f"layer{'s' * bool(others)} {', '.join([first, *others])}"


def _transfer_matrix(matrix: pd.DataFrame, files: Files) -> None:
    roles = list(dict.fromkeys(matrix["train_role"]))
    text = [f"{row.auc:.2f}\n{row.low:.2f}–{row.high:.2f}" for row in matrix.itertuples()]
    cells = matrix.assign(text=text).set_index(["train_role", "test_role"])
    values, notes = (cells[name].unstack().loc[roles, roles] for name in ("auc", "text"))
    side = 1.0 * len(roles) + 1
    with rendering(files, "figure_transfer_matrix", (side + 1.2, side)) as drawn:
        axes = drawn.subplots()
        bar = {"label": "AUC (0.5 is chance)"}
        colours = {"cmap": "RdBu", "vmin": 0, "vmax": 1, "cbar_kws": bar}
        sns.heatmap(values, annot=notes, fmt="", linewidths=1, ax=axes, **colours)
        drawn.axes[1].axhline(0.5, color=GREY, linestyle="--")
        title = f"Layer {matrix['layer'].iloc[0]}, with 95% intervals"
        axes.set(xlabel="tested on", ylabel="trained on", title=title)


def _layer_sweep(sweep: pd.DataFrame, files: Files) -> None:
    with rendering(files, "figure_layersweep", (6.4, 4.1)) as drawn:
        axes = drawn.subplots()
        pairs = sweep.groupby(["train_role", "test_role"])
        transfer = pairs.get_group(("verifier", "generator"))
        # Version 0.1 fitted no probes on permuted labels.
        if "null_low" in transfer:
            null = transfer["null_low"], transfer["null_high"]
            axes.fill_between(_edges(transfer), *null, **NULL_BAND)
        for pair, style in PAIRS.items():
            band(axes, pairs.get_group(pair), "layer", "auc", " → ".join(pair), **style)
        chance_line(axes)
        axes.set(xlabel="layer", ylabel="AUC, with 95% interval", xticks=_ticks(sweep))
        drawn.legend(loc="outside upper center", ncols=2)


def _cosine(cosine: pd.DataFrame, files: Files) -> None:
    layers = cosine["layer"].astype(float)
    with rendering(files, "figure_cosine", (6.4, 3.9)) as drawn:
        axes = drawn.subplots()
        floor: dict[str, Any] = {"color": "0.85", "label": "floor: shuffled labels (95%)"}
        axes.fill_between(_edges(cosine), cosine["floor_low"], cosine["floor_high"], **floor)
        axes.axhline(0, color=GREY, linestyle="--", linewidth=0.9)
        for column, label, style in (
            ("ceiling", "what one shared axis would give", PAIRS["generator", "generator"]),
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


def _controls(controls: pd.DataFrame, headline: pd.DataFrame, files: Files) -> None:
    shown = controls.dropna(subset="auc")
    groups = list(shown.groupby("question", sort=False))
    heights = [len(group) + 0.4 for _, group in groups]
    with rendering(
        files, "figure_controls", (6.8, 0.21 * len(shown) + 0.42 * len(groups) + 1)
    ) as drawn:
        drawn.subplots(len(groups), sharex=True, height_ratios=heights)
        panels = drawn.axes
        for axes, (question, group) in zip(panels, groups, strict=True):
            for signal, label, test in (
                ("within_generator", "ceiling", "generator"),
                ("transfer_selected", "transfer, layer chosen for it", "verifier"),
            ):
                style: dict[str, Any] = PAIRS[test, "generator"] | {"marker": "", "linewidth": 1}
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


def _edges(table: pd.DataFrame) -> list[float]:
    """Where a band runs. That of a single layer is given some width."""
    layers = list(table["layer"].astype(float))
    return layers if len(layers) > 1 else [layers[0] - 0.5, layers[0] + 0.5]


def _ticks(table: pd.DataFrame) -> list[int]:
    layers = sorted(set(table["layer"]))
    return layers[:: 1 + len(layers) // 17]
