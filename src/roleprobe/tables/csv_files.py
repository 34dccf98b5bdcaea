"""The CSV tables on disk. Users' text in them stays text in a spreadsheet."""

from pathlib import Path

import pandas as pd

from roleprobe.atomic import write_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
TEXT_COLUMNS = ("subject", "train_role", "test_role", "model", "variant", "dataset")


def write_table(table: pd.DataFrame, path: Path) -> None:
    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(guarded)
    if "layer" in table:
        table["layer"] = table["layer"].astype("Int64")
    write_text(path, table.to_csv(index=False, float_format="%.10g", lineterminator="\r\n"))


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(TEXT_COLUMNS, "str") | {"layer": "Int64"}
    table = pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=types)
    for name in table.select_dtypes("str"):
        table[name] = table[name].str.removeprefix("'")
    return table
