"""Transfer from every layer to every layer, with the probes that the folds fitted."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from roleprobe.files.csv_files import Tables, as_stored
from roleprobe.findings.cells import auc_cells
from roleprobe.probes.fits import REVERSE, TRANSFER, FoldFits
from roleprobe.probes.rows import Rows, Splits, by_split
from roleprobe.probes.states import States
from roleprobe.statistics.resampling import auc_draws, over_splits, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap


def layer_transfer(
    splits: Splits, states: States, fits: Mapping[int, Sequence[FoldFits]], resampling: Bootstrap
) -> Tables:
    counts = resample_counts(splits[0], resampling)
    records = []
    for key in (TRANSFER, REVERSE):
        for test_layer in fits:
            vectors = states.at(test_layer, {key.test: splits[0][key.test]})[key.test].astype(float)
            for train_layer, folds in fits.items():
                if folds[0].probes[key.train].width != vectors.shape[1]:
                    continue
                tallies = [
                    _tally(roles[key.test], vectors, own, key.train, counts)
                    for roles, own in by_split(splits, folds)
                ]
                noise = float(np.mean([fit.noise[key] for fit in folds]))
                draws = auc_draws(over_splits(tallies), noise)
                records.append({"train_layer": train_layer, **auc_cells(key, test_layer, draws)})
    table = pd.DataFrame(records).rename(columns={"layer": "test_layer"})
    return {"layer_transfer": as_stored(table)}


def _tally(
    rows: Rows, vectors: np.ndarray, fits: Sequence[FoldFits], train: str, counts: np.ndarray
) -> np.ndarray:
    scores = np.empty(len(rows))
    for fit in fits:
        scores[rows.folds == fit.fold] = fit.probes[train].score(vectors[rows.folds == fit.fold])
    return tally(scores, rows, counts, len(fits))
