"""A row's options."""

from typing import Any, NamedTuple

from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import CellError, is_blank, quoted, text_of
from roleprobe.questions.layout.lettered import split_options, without_letters
from roleprobe.questions.layout.literals import parse_literal
from roleprobe.questions.layout.scores import scores_in
from roleprobe.questions.question import LETTERS

# A comma is left out: options hold one too often.
OPTION_SEPARATORS = ("\n", "|", ";")


class Options(NamedTuple):
    texts: tuple[str, ...]
    labels: tuple[str, ...] = ()
    """What the file calls each option, as keys, where it names them."""


NO_OPTIONS = Options(())


class OptionReader:
    def __init__(self, table: Table, columns: list[str], separator: str | None) -> None:
        self.columns = columns
        keys = tuple(map(names.key, columns))
        # A column named 2 may be the second option or the third.
        self.column_labels = () if any(map(str.isdigit, keys)) else keys
        self.separator = separator or _shared_separator(table, columns[-1])
        # One row's "A. thaliana, B. subtilis" are names. Letters are the habit of a whole file.
        sample = table.rows[:: len(table.rows) // 100 + 1]
        self.lettered = sum(map(self._has_letters, sample)) > len(sample) / 2

    def options(self, row: Row) -> Options:
        options = self._as_written(row)
        if self.lettered and (texts := without_letters(options.texts)):
            return Options(texts, options.labels)
        return options

    def _as_written(self, row: Row) -> Options:
        if len(self.columns) == 1:
            column = self.columns[0]
            return checked(listed_options(row.cells.get(column), column, self.separator))
        texts = tuple(text_of(row.cells.get(column), column) for column in self.columns)
        return checked(Options(texts, self.column_labels))

    def _has_letters(self, row: Row) -> bool:
        try:
            return without_letters(self._as_written(row).texts) is not None
        except CellError:
            return False


def listed_options(cell: Any, column: str, separator: str | None) -> Options:
    if is_blank(cell):
        return NO_OPTIONS
    if isinstance(cell, str):
        text = text_of(cell, column)
        cell = parse_literal(text)
        if cell is None and separator:
            cell = text.split(separator)
        if cell is None and (split := split_options(text)) and not split.stem:
            return Options(split.options, split.labels)
        if cell is None:
            raise CellError(
                f"{column!r} holds {quoted(text)}, which is not a list of options. "
                'Write it as ["one", "two"], or set `option_separator`'
            )
    if isinstance(cell, dict):
        return _from_mapping(cell, column)
    if not isinstance(cell, list):
        raise CellError(f"{column!r} is not a list of options. Mend it, or `columns.choices`")
    if cell and all(isinstance(item, dict) and "text" in item for item in cell):
        return _labelled([i["text"] for i in cell], [i.get("label") for i in cell], column)
    return Options(tuple(text_of(item, column) for item in cell))


def _from_mapping(cell: dict[str, Any], column: str) -> Options:
    if isinstance(cell.get("text"), list):
        return _labelled(cell["text"], cell.get("label") or [], column)
    slots = {name: names.option_slot(names.key(name)) for name in cell}
    marks = {name: slot[1] for name, slot in slots.items() if slot}
    if len(marks) < len(cell) and (scores := scores_in(cell)):
        return Options(tuple(text_of(option, column) for option in scores))
    if len(marks) < len(cell):
        raise CellError(
            f"{column!r} has the keys {quoted(', '.join(cell))}. "
            "Write the options as a list, or key them by letter"
        )
    ordered = sorted(cell, key=lambda name: marks[name].zfill(2))
    return _labelled([cell[name] for name in ordered], ordered, column)


def _labelled(texts: list[Any], labels: Any, column: str) -> Options:
    written = (text_of(label, column) for label in names.as_list(labels))
    keys = tuple(filter(None, map(names.key, written)))
    if keys and not len(set(keys)) == len(keys) == len(texts):
        raise CellError(f"{column!r} does not have one distinct label for each option. Mend it")
    return Options(tuple(text_of(text, column) for text in texts), keys)


def checked(options: Options) -> Options:
    texts = options.texts
    count = len(texts)
    while count and not texts[count - 1]:
        count -= 1
    if "" in texts[:count]:
        raise CellError(
            f"option {texts.index('') + 1} is empty, and a later one is not. Fill it in "
            "(pandas blanks None and N/A unless it reads with keep_default_na=False)"
        )
    if not 2 <= count <= len(LETTERS):
        raise CellError(
            f"it has {count} option(s), and 2 to {len(LETTERS)} are needed. "
            "Mend the row, and keep open questions in a file of their own"
        )
    return options if count == len(texts) else Options(texts[:count], options.labels[:count])


def _shared_separator(table: Table, column: str) -> str | None:
    """The one separator that cuts every cell into equally many parts, if there is one."""
    cells = [row.cells.get(column) for row in table.rows]
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    if not texts or any(text.startswith(("[", "{")) for text in texts):
        return None
    counts = {mark: {text.count(mark) for text in texts} for mark in OPTION_SEPARATORS}
    fitting = [mark for mark, found in counts.items() if len(found) == 1 and found != {0}]
    return fitting[0] if len(fitting) == 1 else None
