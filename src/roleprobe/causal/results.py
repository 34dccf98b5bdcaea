"""What the causal test found: its tables, figure and sentence, and their files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from roleprobe.causal.figure import draw_causal
from roleprobe.causal.sentence import causal_sentence
from roleprobe.causal.settings import OUTCOMES_FILE
from roleprobe.causal.stored import read_outcomes
from roleprobe.causal.tables import causal_tables
from roleprobe.files.csv_files import Tables, as_stored, write_table
from roleprobe.files.ownership import replacing
from roleprobe.files.parquet import write_parquet
from roleprobe.files.rendered import Files, Picture, write_files
from roleprobe.statistics.settings import Bootstrap


@dataclass(frozen=True, repr=False, eq=False)
class CausalResults:
    outcomes: pd.DataFrame
    """A row for each question, candidate and intervention."""
    bootstrap: Bootstrap
    layer: int | None = None
    """The one that the sentence is about."""

    @cached_property
    def tables(self) -> Tables:
        """`causal` and `causal_doses`."""
        found = causal_tables(self.outcomes, self.bootstrap)
        return {name: as_stored(table) for name, table in found.items()}

    @property
    def sentence(self) -> str:
        return causal_sentence(self.tables["causal"], self.layer)

    def figure(self) -> Picture:
        """Shows itself in a notebook."""
        return Picture.among(self.figure_files, "causal")

    def save(self, folder: str | Path) -> None:
        """Write the files that the workflow writes to a study's folder."""
        names = [OUTCOMES_FILE, *(f"tables/{name}.csv" for name in self.tables)]
        names += [f"figures/{name}" for name in self.figure_files]
        with replacing(Path(folder).expanduser(), names) as staged:
            write_parquet(pa.Table.from_pandas(self.outcomes), staged / OUTCOMES_FILE)
            self.write_tables_and_figure(staged)

    def write_tables_and_figure(self, folder: Path) -> None:
        for name, table in self.tables.items():
            write_table(table, folder / "tables" / f"{name}.csv")
        write_files(self.figure_files, *(folder / "figures" / name for name in self.figure_files))

    def __repr__(self) -> str:
        return f"CausalResults({self.sentence!r})"

    @cached_property
    def figure_files(self) -> Files:
        return draw_causal(self.tables)


def tabulate(study: Path, bootstrap: Bootstrap) -> None:
    """The workflow's job after the forward passes."""
    CausalResults(read_outcomes(study), bootstrap).write_tables_and_figure(study)
