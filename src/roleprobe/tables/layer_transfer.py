"""Transfer from every layer to every layer, with the probes that the folds fitted."""

from pathlib import Path

import numpy as np
import pandas as pd

from roleprobe.probes.fits import REVERSE, TRANSFER, read_fits_by_layer
from roleprobe.probes.rows import read_layer, read_roles
from roleprobe.statistics.resampling import auc_draws, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables.cells import auc_cells
from roleprobe.tables.csv_files import write_table


def layer_transfer(
    rows: Path,
    activations: Path,
    fits: list[Path],
    layers: list[int],
    settings: Bootstrap,
    out: Path,
) -> None:
    roles, by_layer = read_roles(rows), read_fits_by_layer(fits, layers)
    counts = resample_counts(roles, settings)
    records = []
    for key in (TRANSFER, REVERSE):
        test = roles[key.test]
        for test_layer in layers:
            vectors = read_layer(activations, {key.test: test}, test_layer)[key.test]
            held_out = [vectors[test.folds == f.fold].astype(float) for f in by_layer[test_layer]]
            for train_layer, folds in by_layer.items():
                if len(folds[0].probes[key.train].weights[0]) != vectors.shape[1]:
                    continue
                scores = np.empty(len(test))
                for fit, own in zip(folds, held_out, strict=True):
                    scores[test.folds == fit.fold] = fit.probes[key.train].score(own)
                noise = float(np.mean([fit.noise[key] for fit in folds]))
                draws = auc_draws(tally(scores, test, counts, len(folds)), noise)
                records.append({"train_layer": train_layer, **auc_cells(key, test_layer, draws)})
    write_table(pd.DataFrame(records).rename(columns={"layer": "test_layer"}), out)
