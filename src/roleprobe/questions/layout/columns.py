"""Decide which column holds what."""

from dataclasses import dataclass
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import WITHHELD, is_blank
from roleprobe.questions.layout.nested import nested_names
from roleprobe.questions.layout.option_columns import (
    beside_the_answer,
    holds_scores,
    option_columns,
)
from roleprobe.questions.layout.unused import passages
from roleprobe.questions.settings import Source


class Unlabelled(UserError):
    """No row of a file has a gold answer."""


@dataclass(frozen=True)
class Layout:
    question: list[str]
    options: list[str]
    """Starts with the answer's column where the others hold only wrong options."""
    scored: bool
    """Whether the one column of options says, by their scores, which is right."""
    answers: list[str]
    """Several must agree."""
    aliases: list[str]
    unused: list[str]
    subject: str | None
    response: str | None
    correct: str | None


def find_layout(table: Table, source: Source, need_answers: bool) -> Layout:
    given = [
        [_mapped(table, name, role) for name in names.as_list(getattr(source.columns, role))]
        for role in ("question", "choices", "answer", "subject", "response", "correct")
    ]
    question, options, answers, subject, response, correct = given
    ignored = {*map(names.key, names.as_list(source.columns.ignore))}
    kept = [column for column in table.columns if names.key(column) not in ignored]
    free = [column for column in kept if not any(column in role for role in given)]
    full = {column for column in table.columns if _is_full(table, column)}

    def best(tiers: tuple[set[str], ...]) -> list[str]:
        """An empty column never wins over a full one."""
        return names.best_tier([c for c in free if c in full], tiers) or names.best_tier(
            free, tiers
        )

    wants_options = source.kind in ("auto", "multiple_choice")
    if table.has_header:
        question = question or _only(best(names.QUESTION), table, "question")
        free = [column for column in free if column not in question]
        if not question:
            raise UserError(missing(table, "question", " For a file with no header, set `header`."))
        if not source.columns.question:
            question = [*passages(table, free, question), *question]
        if not options and wants_options:
            scored = [c for c in (*answers, *best(names.SCORED_OPTIONS)) if holds_scores(table, c)]
            options = option_columns(free, full, table) or scored[:1]
        free = [column for column in free if column not in options]
        answers = answers or best(names.ANSWER)
        subject = subject or best(names.SUBJECT)[:1]
    else:
        question, free = (question, free) if question else (free[:1], free[1:])
        answers, free = (answers, free) if answers else (free[-1:], free[:-1])
        options = options or free

    if not wants_options or full.isdisjoint(options):
        options = []
    if wants_options and not options and answers:
        options = beside_the_answer([c for c in free if c in full], answers)
    is_scored = len(options) == 1 and holds_scores(table, options[0])
    if is_scored and source.columns.answer and answers != options:
        is_scored = False
    elif is_scored and answers != options and not full.isdisjoint(answers):
        is_scored = bool(names.best_tier([options[0].rpartition(".")[2]], names.SCORED_OPTIONS))
    if not question:
        raise UserError(missing(table, "question"))
    if is_scored:
        answers = []
    elif _are_withheld(table, [c for c in answers if c in full], options):
        if need_answers:
            raise Unlabelled(_no_answers(table, answers))
        options, answers = [c for c in options if c not in answers], []
    elif not options and not source.columns.answer:
        _refuse_passed_over(table, names.best_tier(free, names.ANSWER), answers)

    aliases = [c for c in free if names.key(c) in names.ALIASES and c not in answers]
    used = {*question, *options, *answers, *aliases, *subject, *response, *correct}
    for column in used:
        if table.columns.count(column) > 1:
            raise UserError(f"{table.name} has two columns named {column!r}. Rename one.")
    unused = [column for column in kept if column not in used]
    singles = (role[0] if role else None for role in (subject, response, correct))
    return Layout(question, options, is_scored, answers, aliases, unused, *singles)


def missing(table: Table, role: str, hint: str = "") -> str:
    return (
        f"{table.name} has no {role} column. Its columns are: {_found(table)}. "
        f"Add one, or name it in `columns.{role}`.{hint}"
    )


def _is_full(table: Table, column: str) -> bool:
    cells = (cells.get(column) for _, cells in table.rows)
    return any(not is_blank(cell) and cell != "[]" for cell in cells)


def _are_withheld(table: Table, answers: list[str], options: list[str]) -> bool:
    """A benchmark's hidden labels are empty, `<unk>`, or -1 where a class's number belongs."""

    def is_withheld(cell: Any, column: str, cells: dict[str, Any]) -> bool:
        if isinstance(cell, dict):
            return all(is_withheld(part, column, cells) for part in cell.values())
        if cell in (-1, "-1") and (options or names.key(column) == "label"):
            return not any("-1" in str(cells.get(option)) for option in options)
        return is_blank(cell) or cell == WITHHELD

    return all(is_withheld(cells.get(c), c, cells) for c in answers for _, cells in table.rows)


def _no_answers(table: Table, answers: list[str]) -> str:
    if not answers:
        return missing(table, "answer")
    return (
        f"{table.place(table.rows[0])}: the answer is empty or withheld, as in every row of "
        f"{answers[0]!r}. Use a file with gold answers, or set `columns.answer`."
    )


def _refuse_passed_over(table: Table, usual: list[str], answers: list[str]) -> None:
    """No options can show that another column holds something else than an open answer."""
    if usual and answers[0] not in usual:
        raise UserError(
            f"{table.name}: {usual[0]!r} is empty. If the gold answers are in {answers[0]!r}, "
            "name that in `columns.answer`."
        )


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


def _found(table: Table) -> str:
    columns = [*table.columns, *nested_names(table)]
    return ", ".join(repr(column[:40]) for column in columns[:30]) or "none"
