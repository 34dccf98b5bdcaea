"""`scores.parquet`: every out-of-fold score, of the study's probes or of the controls."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from roleprobe.files.parquet import read_parquet, write_parquet
from roleprobe.probes.fits import FoldFits
from roleprobe.probes.rows import Splits, by_split
from roleprobe.statistics.series import out_of_fold


class Scores(NamedTuple):
    own: pa.Table
    controls: pa.Table


def gather_scores(
    splits: Splits, fits: Mapping[int, Sequence[FoldFits]], baseline_fits: Sequence[FoldFits]
) -> Scores:
    own, others = [], []
    for layer, folds in [*fits.items(), (None, baseline_fits)]:
        for control, table in _series(splits, folds, layer):
            if control:
                others.append(table.append_column("control", pa.repeat(control, len(table))))
            else:
                own.append(table)
    return Scores(pa.concat_tables(own), pa.concat_tables(others))


def write_scores(scores: Scores, *paths: Path) -> None:
    for table, path in zip(scores, paths, strict=True):
        write_parquet(table, path)


def read_scores(*paths: Path) -> Scores:
    return Scores(*map(read_parquet, paths))


def _series(
    splits: Splits, all_fits: Sequence[FoldFits], layer: int | None
) -> Iterator[tuple[str, pa.Table]]:
    for draw, (roles, fits) in enumerate(by_split(splits, all_fits)):
        for key in fits[0].scores:
            rows = roles[key.test]
            columns = {
                "question_id": rows.table["question_id"],
                "candidate": rows.table["candidate"],
                "train_role": pa.repeat(key.train, len(rows)),
                "test_role": pa.repeat(key.test, len(rows)),
                "layer": pa.repeat(pa.scalar(layer, pa.int32()), len(rows)),
                "fold": rows.folds + draw * len(fits),
                "label": rows.table["label"],
                "score": out_of_fold(roles, fits, key),
            }
            yield key.control, pa.table(columns)
