"""Decide which column holds what."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from string import ascii_lowercase

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    question: list[str]
    options: list[str]
    """Starts with the answer's column where the others hold only wrong options."""
    answers: list[str]
    """Several must agree."""
    aliases: list[str]
    subject: str | None
    unused: list[str]


def find_layout(table: Table, source: Source, need_answers: bool) -> Layout:
    mapping = source.columns
    question, options, answers, subject = (
        [_mapped(table, name, role) for name in names.as_list(getattr(mapping, role))]
        for role in ("question", "choices", "answer", "subject")
    )
    free = [c for c in table.columns if c not in {*question, *options, *answers, *subject}]
    if table.has_header:
        question = question or _only(_best_tier(free, names.QUESTION), table, "question")
        free = [column for column in free if column not in question]
        if not question:
            raise UserError(
                _missing(table, "question", " For a file with no header, set `header`.")
            )
        if not options and source.kind != "open":
            options = _option_columns(free, table)
        free = [column for column in free if column not in options]
        answers = answers or _best_tier(free, names.ANSWER)
        subject = subject or _best_tier(free, names.SUBJECT)[:1]
    else:
        question, free = (question, free) if question else (free[:1], free[1:])
        answers, free = (answers, free) if answers else (free[-1:], free[:-1])
        options = options or free

    if source.kind == "open":
        options = []
    elif not options and answers:
        options = _answer_and_distractors(free, answers) or _listed_answers(free, answers)
    if not question:
        raise UserError(_missing(table, "question"))
    if not answers and need_answers:
        raise UserError(_missing(table, "answer"))
    if not options and source.kind == "multiple_choice":
        raise UserError(_missing(table, "choices"))

    aliases = [column for column in free if names.key(column) in names.ALIASES]
    used = {*question, *options, *answers, *aliases, *subject}
    for column in used:
        if table.columns.count(column) > 1:
            raise UserError(f"{table.name} has two columns named {column!r}. Rename one.")
    unused = [column for column in table.columns if column not in used]
    layout = Layout(question, options, answers, aliases, subject[0] if subject else None, unused)
    _warn_of_unused(layout, table, source)
    return layout


def _warn_of_unused(layout: Layout, table: Table, source: Source) -> None:
    for column in layout.unused:
        key = names.key(column)
        if key in names.CONTEXT and not source.columns.question:
            cure = f"set `columns: {{question: [{column}, {layout.question[0]}]}}`"
        elif layout.options and names.OPTION_WORD.search(key) and not source.columns.choices:
            cure = "list it with the other options in `columns.choices`"
        else:
            continue
        log.warning("%s: the column %r is not used. To show it, %s.", table.name, column, cure)


def _option_columns(free: list[str], table: Table) -> list[str]:
    keys = set(map(names.key, free))
    # `options` is a plural, unless it is the `Option S` that follows `Option R`.
    plurals = {key for key in keys if key[1:].endswith("s") and f"{key[:-1]}r" not in keys}
    listed = _best_tier([c for c in free if names.key(c) in plurals], names.OPTIONS)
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
        if len(members) > 1 and positions[0] <= first + 1:
            series.append((positions, first, [column for _, column in sorted(members)]))
    if len(series) + len(listed) > 1:
        _only([*listed, *(", ".join(columns) for _, _, columns in series)], table, "choices")
    for positions, first, columns in series:
        if positions != list(range(first, first + len(positions))):
            raise UserError(
                f"{table.name}: the option columns {', '.join(columns)} have a gap or a repeat. "
                "Mend the header, or list the right ones in `columns.choices`."
            )
        return columns
    return listed


def _answer_and_distractors(free: list[str], answers: list[str]) -> list[str]:
    distractors = [column for column in free if names.DISTRACTOR.fullmatch(names.key(column))]
    return [answers[0], *sorted(distractors)] if distractors else []


def _listed_answers(free: list[str], answers: list[str]) -> list[str]:
    """Beside a column that names the right one, `answers` holds the options."""
    return [column for column in free if names.key(column) == "answers" and column not in answers]


def _best_tier(columns: list[str], tiers: tuple[set[str], ...]) -> list[str]:
    matches = ([column for column in columns if names.key(column) in tier] for tier in tiers)
    return next(filter(None, matches), [])


def _only(candidates: list[str], table: Table, role: str) -> list[str]:
    if len(candidates) > 1:
        raise UserError(
            f"{table.name}: the {role} could be in {' or in '.join(map(repr, candidates))}. "
            f"Set `columns.{role}`, or rename one."
        )
    return candidates


def _mapped(table: Table, name: str, role: str) -> str:
    if name in table.columns:
        return name
    similar = [column for column in table.columns if names.key(column) == names.key(name)]
    if not similar:
        raise UserError(
            f"{table.name} has no column {name!r}. Set `columns.{role}` to one of: {_found(table)}."
        )
    return _only(similar, table, role)[0]


def _missing(table: Table, role: str, hint: str = "") -> str:
    return (
        f"{table.name} has no {role} column. Its columns are: {_found(table)}. "
        f"Add one, or name it in `columns.{role}`.{hint}"
    )


def _found(table: Table) -> str:
    return ", ".join(repr(column[:40]) for column in table.columns[:30]) or "none"
