"""Fields inside fields, as columns: `doc.question`, `resps.0.0`."""

from dataclasses import replace
from typing import Any

from roleprobe.questions.formats.table import Row, Table, check_width
from roleprobe.questions.layout import names
from roleprobe.questions.layout.literals import unpacked
from roleprobe.questions.settings import Columns


def with_nested_fields(table: Table, columns: Columns) -> Table:
    """Adds each dotted name in `columns`, and the fields that lie beside a nested question."""
    known = set(map(names.key, table.columns))
    paths = {
        name: name
        for name in names.mapped(columns)
        if "." in name
        and names.key(name) not in known
        and any(_field(row.cells, name) is not None for row in table.rows)
    }
    home = _home_of_the_question(table, columns, paths)
    if home is not None:
        records = (unpacked(_field(row.cells, home)) for row in table.rows)
        fields = dict.fromkeys(name for r in records if isinstance(r, dict) for name in r)
        outside = set(table.columns) - {home}
        for name in fields:
            if (path := f"{home}.{name}") not in paths:
                paths[path if name in outside else name] = path
    if not paths:
        return table
    check_width(len(paths), table.name)
    rows = [
        Row(number, cells | {name: _field(cells, path) for name, path in paths.items()})
        for number, cells in table.rows
    ]
    return replace(table, columns=[*(c for c in table.columns if c != home), *paths], rows=rows)


def nested_names(table: Table) -> list[str]:
    first = table.rows[0].cells
    return [
        f"{c}.{name}" for c in table.columns if isinstance(first.get(c), dict) for name in first[c]
    ]


def _home_of_the_question(table: Table, columns: Columns, paths: dict[str, str]) -> str | None:
    first = table.rows[0].cells
    for name in names.as_list(columns.question):
        home = name.rpartition(".")[0]
        if name in paths and isinstance(unpacked(_field(first, home)), dict):
            return home
    wanted, _ = names.expected(columns)
    records = [column for column in table.columns if isinstance(first.get(column), dict)]
    if "question" in records:
        return "question"
    if any(names.key(column) in wanted for column in table.columns if column not in records):
        return None
    homes = {
        column
        for _, cells in table.rows[:100]
        for column in records
        if isinstance(record := cells.get(column), dict)
        and any(names.key(k) in wanted and isinstance(v, str) for k, v in record.items())
    }
    return homes.pop() if len(homes) == 1 else None


def _field(value: Any, path: str) -> Any:
    value = unpacked(value)
    if isinstance(value, dict) and path in value:
        return value[path]
    head, dot, rest = path.partition(".")
    if isinstance(value, dict):
        inner = value.get(head)
    elif isinstance(value, list) and head.isdecimal() and len(head) < 9 and int(head) < len(value):
        inner = value[int(head)]
    else:
        return None
    return _field(inner, rest) if dot else inner
