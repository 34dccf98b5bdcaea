"""Numbers and lists as the report prints them."""

from collections.abc import Sequence

import pandas as pd


def number(value: float, form: str = ".3f") -> str:
    """What rounds to zero has no minus sign."""
    return "" if pd.isna(value) else format(value, form.replace(".", "z."))


def row_interval(row: pd.Series, name: str, form: str = ".3f") -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], form)


def with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    if pd.isna(value) or pd.isna(low) or pd.isna(high):
        return number(value, form)
    upper = "any" if high == float("inf") else number(high, form)
    return f"{number(value, form)} ({number(low, form)} to {upper})"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def names_in(row: pd.Series, column: str) -> tuple[str, ...]:
    """A cell that lists names. An earlier release's table may lack it."""
    return tuple(row[column].split()) if pd.notna(row.get(column)) else ()
