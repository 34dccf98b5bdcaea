"""The CSV tables on disk. Users' text in them stays text in a spreadsheet."""

from io import StringIO
from pathlib import Path

import pandas as pd

from roleprobe.files.atomic import write_text
from roleprobe.files.damage import reading

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
TEXT_COLUMNS = (
    *("subject", "train_role", "test_role", "layers"),
    *("model", "peer", "variant", "dataset", "probe"),
)

Tables = dict[str, pd.DataFrame]
"""By file name, less `.csv`."""


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_text(path, _as_text(table))


def read_table(path: Path | StringIO) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, "str") | {"layer": "Int64"}
    with reading(path):
        text = path.read() if isinstance(path, StringIO) else path.read_bytes().decode()
        if not text.endswith("\n"):
            raise ValueError("it is cut short")
        table = pd.read_csv(StringIO(text), keep_default_na=False, na_values=[""], dtype=types)
    for name in table:
        if pd.api.types.infer_dtype(table[name]) == "string":
            table[name] = table[name].str.removeprefix("'")
    return table


def write_tables(tables: Tables, *paths: Path) -> None:
    for path in (path for path in paths if path.stem in tables):
        write_table(tables[path.stem], path)


def read_tables(*paths: Path) -> Tables:
    return {path.stem: read_table(path) for path in paths}


def as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """So that a table in memory is just what its file would give."""
    return read_table(StringIO(_as_text(table), newline=""))


def _as_text(table: pd.DataFrame) -> str:
    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(guarded)
    if "layer" in table:
        table["layer"] = table["layer"].astype("Int64")
    return table.to_csv(index=False, float_format="%.10g", lineterminator="\r\n")
