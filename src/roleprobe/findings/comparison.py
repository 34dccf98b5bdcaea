"""Tables across all models, datasets and variants of a run."""

from pathlib import Path

import numpy as np
import pandas as pd

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.files.csv_files import read_table, write_table
from roleprobe.files.parquet import notes_of, read_parquet
from roleprobe.findings.cells import auc_cells, interval_columns
from roleprobe.probes.fits import Key
from roleprobe.probes.rows import fold_count, read_roles
from roleprobe.settings import Settings
from roleprobe.statistics.resampling import auc_draws, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap

PAIR = ["dataset", "variant", "model", "peer"]
PEER_COLUMNS = [
    *PAIR,
    *("rival", "subset", *interval_columns("own_auc", "rival_auc"), "gain", "low", "high"),
    *("questions", "peer_gives", "access", "left_out"),
]


class Entry(Settings):
    """One study of the run."""

    folder: Path
    dataset: str
    model: str
    variant: str
    readout: str
    probe: str
    depth: int

    @property
    def title(self) -> str:
        return title_of(self.model, self.dataset, self.variant)


class Crossing(Settings):
    """A study's probes, applied to another dataset."""

    scores: Path
    test_rows: Path
    train_dataset: str
    test_dataset: str
    model: str
    variant: str


def title_of(model: str, dataset: str, variant: str) -> str:
    return f"{model} on {dataset}" + f", {variant}" * (variant != "default")


def compare(
    studies: list[Entry],
    crossings: list[Crossing],
    pairs: list[Path],
    settings: Bootstrap,
    out: Path,
) -> None:
    """`pairs` are the tables of each model against each peer."""

    def gathered(name: str) -> pd.DataFrame:
        parts = []
        for study in studies:
            table = read_table(study.folder / "tables" / f"{name}.csv")
            labels = study.model_dump(exclude={"folder", "depth"})
            table = table.assign(**labels)[[*labels, *table.columns]]
            parts.append(table.assign(relative_depth=table["layer"] / study.depth))
        return pd.concat(parts, ignore_index=True)

    headlines = gathered("headline")
    values = headlines.groupby(["dataset", "model", "signal"])["value"]
    # The default variant comes first.
    headlines["shift_from_default"] = headlines["value"] - values.transform("first")
    headlines["range_over_variants"] = values.transform("max") - values.transform("min")
    write_table(headlines, out / "headlines.csv")
    write_table(gathered("layer_sweep"), out / "layer_sweeps.csv")
    write_table(gathered("verdict"), out / "verdicts.csv")
    write_table(_dataset_transfer(headlines, crossings, settings), out / "dataset_transfer.csv")
    peers = [*map(read_table, pairs)] or [pd.DataFrame(columns=PEER_COLUMNS)]
    write_table(pd.concat(peers), out / "peers.csv")


def _dataset_transfer(
    headlines: pd.DataFrame, crossings: list[Crossing], settings: Bootstrap
) -> pd.DataFrame:
    """Transfer across datasets, beside each dataset's own transfer across roles."""
    signals = {
        "within_generator": ("generator", "generator"),
        "within_verifier": ("verifier", "verifier"),
        "transfer_selected": ("verifier", "generator"),
        "reverse": ("generator", "verifier"),
    }
    records = [
        {"model": row.model, "variant": row.variant}
        | {"train_dataset": row.dataset, "test_dataset": row.dataset}
        | dict(zip(("train_role", "test_role"), signals[row.signal], strict=True))
        | {"layer": row.layer, "auc": row.value, "low": row.low, "high": row.high}
        | {"reading": row.reading, "training_rows": None, "shared_rows": None}
        for row in headlines[headlines["signal"].isin(list(signals))].itertuples()
    ]
    for crossing in crossings:
        table, roles = read_parquet(crossing.scores), read_roles(crossing.test_rows)
        found = {Key(row["train_role"], row["test_role"]): row for row in table.to_pylist()}
        counts = resample_counts(roles, settings)
        for key in (Key(train, test) for train in REQUIRED_ROLES for test in REQUIRED_ROLES):
            layer, draws = None, np.full(2, np.nan)
            if key in found:
                layer, scores = found[key]["layer"], np.array(found[key]["scores"])
                draws = auc_draws(tally(scores, roles[key.test], counts, fold_count(roles)))
            cells = auc_cells(key, layer, draws)
            cells["reading"] = cells["reading"] or "too few rows that the datasets do not share"
            labels = crossing.model_dump(exclude={"scores", "test_rows"})
            records.append(labels | cells | notes_of(table.schema)[key.train])
    return pd.DataFrame(records)
