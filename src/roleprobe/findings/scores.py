"""A study's stored scores: of its own probes, of the controls, and the rows that they score."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from roleprobe.files.parquet import notes_of, read_parquet, write_parquet
from roleprobe.probes.fits import FoldFits, LayerFits
from roleprobe.probes.rows import Splits, by_split, read_splits, write_splits
from roleprobe.statistics.series import out_of_fold

NO_LAYER = -1


class Scores(NamedTuple):
    own: pa.Table
    controls: pa.Table | None
    splits: Splits | None
    """Releases up to 0.2 stored neither these nor `notes`."""
    notes: dict[str, Any]
    """Each fit's `FoldFits.notes`: under `layers` by layer and fold, under `controls` by fold."""


def gather_scores(splits: Splits, fits: LayerFits, control_fits: Sequence[FoldFits]) -> Scores:
    own = [table for layer, folds in fits.items() for table in _series(splits, folds, layer)]
    notes = {
        "layers": {str(layer): [fit.notes() for fit in folds] for layer, folds in fits.items()},
        "controls": [fit.notes() for fit in control_fits],
    }
    plain = pa.concat_tables(own).drop_columns("control")
    return Scores(plain, score_table(splits, control_fits), splits, notes)


def score_table(splits: Splits, fits: Sequence[FoldFits]) -> pa.Table:
    """Of fits that name their own layers."""
    return pa.concat_tables(_series(splits, fits, NO_LAYER))


def write_scores(scores: Scores, own: Path, controls: Path, rows: Path) -> None:
    write_parquet(scores.own, own)
    if scores.controls is not None:
        write_parquet(scores.controls, controls)
    if scores.splits:
        write_splits(scores.splits, rows, fits=scores.notes)


def read_scores(own: Path, controls: Path | None = None, rows: Path | None = None) -> Scores:
    tables = read_parquet(own), read_parquet(controls) if controls else None
    if rows is None:
        return Scores(*tables, None, {})
    return Scores(*tables, read_splits(rows), notes_of(read_parquet(rows, ()).schema)["fits"])


def _series(splits: Splits, all_fits: Sequence[FoldFits], layer: int) -> Iterator[pa.Table]:
    for draw, (roles, fits) in enumerate(by_split(splits, all_fits)):
        for key in fits[0].scores:
            rows = roles[key.test]
            layers = np.array([fit.layers.get(key, layer) for fit in fits], np.int32)[rows.folds]
            yield pa.table(
                {
                    "question_id": rows.table["question_id"],
                    "candidate": rows.table["candidate"],
                    "train_role": pa.repeat(key.train, len(rows)),
                    "test_role": pa.repeat(key.test, len(rows)),
                    "layer": pa.array(layers, mask=layers == NO_LAYER),
                    "fold": rows.folds + draw * len(fits),
                    "label": rows.table["label"],
                    "score": out_of_fold(roles, fits, key),
                    "control": pa.repeat(key.control, len(rows)),
                }
            )
