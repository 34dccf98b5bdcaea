"""Find the columns that hold the options."""

from collections import defaultdict
from string import ascii_lowercase

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import is_blank
from roleprobe.questions.layout.scores import scores_in


def option_columns(free: list[str], full: set[str], table: Table) -> list[str]:
    """One column that lists the options, or a series such as `Option A`, `Option B`."""
    keys = set(map(names.key, free))
    # `options` is a plural, unless it is the `Option S` that follows `Option R`.
    plurals = {key for key in keys if key[1:].endswith("s") and f"{key[:-1]}r" not in keys}
    lists = [column for column in free if names.key(column) in plurals and column in full]
    listed = names.best_tier(lists, names.OPTIONS)
    families: dict[tuple[str, bool], list[tuple[int, str]]] = defaultdict(list)
    for column in free:
        slot = names.option_slot(names.key(column))
        if slot and names.key(column) not in plurals:
            prefix, mark = slot
            position = int(mark) if mark.isdigit() else ascii_lowercase.index(mark)
            families[prefix, mark.isdigit()].append((position, column))

    series = []
    for (_, numbered), members in families.items():
        positions = [position for position, _ in sorted(members)]
        first = 1 if numbered and positions[0] else 0
        if len(members) > 1 and positions[0] <= first + 1 and any(c in full for _, c in members):
            series.append((positions, first, [column for _, column in sorted(members)]))
    if len(series) + len(listed) > 1:
        places = [*listed, *(", ".join(columns) for _, _, columns in series)]
        raise UserError(
            f"{table.name}: the choices could be in {' or in '.join(map(repr, places))}. "
            "Set `columns.choices`, or rename one."
        )
    for positions, first, columns in series:
        if positions != list(range(first, first + len(positions))):
            others = ", ".join(repr(column[:40]) for column in free[:30] if column not in columns)
            raise UserError(
                f"{table.name}: the option columns {', '.join(columns)} have a gap or a repeat "
                f"(other columns: {others or 'none'}). Mend the header, or list the right ones "
                "in `columns.choices`."
            )
        return columns
    return listed


def beside_the_answer(free: list[str], answers: list[str]) -> list[str]:
    """The answer's column and those of wrong answers."""
    for pattern in names.DISTRACTORS:
        if distractors := [column for column in free if pattern.fullmatch(names.key(column))]:
            return [answers[0], *sorted(distractors)]
    return []


def holds_scores(table: Table, column: str) -> bool:
    """Unlike `{"A": 3, "B": 4}`, whose numbers are the options."""
    cells = (cells.get(column) for _, cells in table.rows)
    scores = scores_in(next((cell for cell in cells if not is_blank(cell)), None))
    if scores is None or names.best_tier([column.rpartition(".")[2]], names.SCORED_OPTIONS):
        return scores is not None
    are_marks = all(names.option_slot(names.key(option)) for option in scores)
    return not are_marks or (set(scores.values()) == {0, 1} and len(scores) > 2)
