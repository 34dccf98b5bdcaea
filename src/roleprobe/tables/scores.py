"""`scores.parquet`: every out-of-fold score, of the study's probes or of the controls."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from roleprobe.parquet import write_parquet
from roleprobe.probes.fits import FoldFits, read_fits, read_fits_by_layer
from roleprobe.probes.rows import Roles, read_roles
from roleprobe.statistics.series import out_of_fold


def write_scores(
    rows: Path, fits: list[Path], baselines: Path, layers: list[int], out: Path, controls: Path
) -> None:
    roles = read_roles(rows)
    by_layer = [*read_fits_by_layer(fits, layers).items(), (None, read_fits([baselines]))]
    own, others = [], []
    for layer, folds in by_layer:
        for control, table in _series(roles, folds, layer):
            if control:
                others.append(table.append_column("control", pa.repeat(control, len(table))))
            else:
                own.append(table)
    write_parquet(pa.concat_tables(own), out)
    write_parquet(pa.concat_tables(others), controls)


def _series(
    roles: Roles, fits: Sequence[FoldFits], layer: int | None
) -> Iterator[tuple[str, pa.Table]]:
    for key in fits[0].scores:
        rows = roles[key.test]
        columns = {
            "question_id": rows.table["question_id"],
            "candidate": rows.table["candidate"],
            "train_role": pa.repeat(key.train, len(rows)),
            "test_role": pa.repeat(key.test, len(rows)),
            "layer": pa.repeat(pa.scalar(layer, pa.int32()), len(rows)),
            "fold": rows.table["fold"],
            "label": rows.table["label"],
            "score": out_of_fold(roles, fits, key),
        }
        yield key.control, pa.table(columns)
