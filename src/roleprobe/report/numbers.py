"""Numbers as the report prints them."""

import pandas as pd


def row_interval(row: pd.Series, name: str, form: str = ".3f") -> str:
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], form)


def with_interval(value: float, low: float, high: float, form: str = ".3f") -> str:
    if pd.isna(value):
        return ""
    upper = "any" if high == float("inf") else f"{high:{form}}"
    return f"{value:{form}}" + ("" if pd.isna(low) else f" ({low:{form}} to {upper})")


def listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
