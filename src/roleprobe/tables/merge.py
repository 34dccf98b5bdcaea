"""Merges the layers' resamples into a study's tables."""

from pathlib import Path

import pandas as pd

from roleprobe.parquet import open_parquet
from roleprobe.probes.fits import TRANSFER, read_fits_by_layer
from roleprobe.probes.rows import read_roles
from roleprobe.statistics.bootstrap import read_resampled
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables import controls, diagnostics, headline
from roleprobe.tables.csv_files import write_table
from roleprobe.tables.subjects import subjects
from roleprobe.tables.verdict import verdict_table
from roleprobe.tensors import read_tensors


def merge(
    rows: Path,
    answers: list[Path],
    fits: list[Path],
    resampled: list[Path],
    baselines: Path,
    cosines: list[Path],
    layers: list[int],
    settings: Bootstrap,
    out: Path,
) -> None:
    """Write the tables into the folder `out`. `answers` follows the roles' order, or is empty."""
    roles, by_layer = read_roles(rows), read_fits_by_layer(fits, layers)
    resampled_aucs = ResampledAucs(
        dict(zip(layers, map(read_resampled, resampled), strict=True)), read_resampled(baselines)
    )
    replies = {role: found.table.to_pandas() for role, found in roles.items()}
    for role, path in zip(roles, answers, strict=False):
        replies[role] = open_parquet(path).read([*replies[role].columns[:-2], "status"]).to_pandas()
    measures = diagnostics.measures(replies)
    sweep = headline.layer_sweep(resampled_aucs, roles, by_layer)
    control_table = controls.controls(resampled_aucs)
    warnings = diagnostics.behaviour_warnings(measures) | diagnostics.control_warnings(
        control_table
    )
    tables = {
        "headline": headline.headline(resampled_aucs),
        "layer_sweep": sweep,
        "transfer_matrix": headline.transfer_matrix(sweep, resampled_aucs),
        "cosine": headline.cosine([read_tensors(path)[1] for path in cosines], resampled_aucs),
        "subjects": subjects(roles, by_layer, resampled_aucs.choice(TRANSFER), settings),
        "controls": control_table,
        "learning_curve": controls.learning_curve(resampled_aucs, roles),
        "verdict": verdict_table(
            resampled_aucs, int(measures["distinct_questions"]), control_table
        ),
        "diagnostics": pd.DataFrame(measures.items(), columns=["measure", "value"]),
        "warnings": pd.DataFrame(warnings.items(), columns=["warning", "message"]),
        "chosen_layers": pd.DataFrame(
            {"train_role": key.train, "test_role": key.test, "fold": fold, "layer": layer}
            | {"C": by_layer[layer][fold].strengths[key.train]}
            for key in by_layer[layers[0]][0].inner
            for fold, layer in enumerate(resampled_aucs.choice(key).by_fold)
        ),
    }
    for name, table in tables.items():
        write_table(table, out / f"{name}.csv")
