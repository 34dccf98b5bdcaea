"""The keys that read a log of lm-evaluation-harness or Inspect, where the user set none."""

import logging
from dataclasses import replace
from typing import Any

from roleprobe.errors import UserError
from roleprobe.questions.formats.inspect_logs import COLUMNS as INSPECT_COLUMNS
from roleprobe.questions.formats.table import Row, Table
from roleprobe.questions.layout import names
from roleprobe.questions.layout.cells import is_blank
from roleprobe.questions.layout.literals import unpacked
from roleprobe.questions.layout.readings import mark
from roleprobe.questions.layout.scores import option_scores
from roleprobe.questions.settings import Logged, Source

log = logging.getLogger(__name__)

HARNESS_RESPONSES = ("resps", "filtered_resps")
SCORED = "scored options"


def with_log_keys(table: Table, source: Source) -> tuple[Table, Source]:
    responses = [column for column in HARNESS_RESPONSES if column in table.columns]
    if responses and "doc" in table.columns:
        table, source = _harness(_one_filter(table, source), source, responses)
    elif table.columns[: len(INSPECT_COLUMNS)] == INSPECT_COLUMNS:
        source = _inspect(table, source)
    return table, source


def _inspect(table: Table, source: Source) -> Source:
    targets = [cells["target"] for _, cells in table.rows if cells["choices"]]
    if targets and source.answer_format == "auto" and all(mark(str(t)).isalpha() for t in targets):
        source = source.model_copy(update={"answer_format": "letter"})
    if _ignores(source, "output"):
        return source
    scorers = dict.fromkeys(name for _, cells in table.rows for name in cells["scores"])
    grades = [f"scores.{name}.value" for name in scorers if not _ignores(source, "scores")]
    if len(grades) > 1 and not source.columns.correct:
        raise UserError(
            f"{table.name} has several scorers. Set `columns.correct` to one of "
            f"{', '.join(grades)}, or `columns.ignore: scores` to have the answers graded anew."
        )
    return _with_responses(table, source, "output", next(iter(grades), None))


def _harness(table: Table, source: Source, responses: list[str]) -> tuple[Table, Source]:
    is_scored = option_scores(table.rows[0].cells.get(responses[-1])) is not None
    requests = [_requests(row) for row in table.rows]
    endings = [[str(ending).strip() for _, ending in pairs] for pairs in requests]
    # Where the model chose among marks, or among beginnings, the options are the question's own.
    are_marks = all(e[:2] == endings[0][:2] for e in endings) and all(
        mark(ending) or len(names.key(ending)) == 1 for ending in endings[0]
    )
    are_options = not are_marks and all(len(set(e)) > 1 for e in endings)
    if is_scored and source.kind == "auto":
        source = source.model_copy(update={"kind": "multiple_choice"})
    if is_scored and are_options and not source.columns.choices:
        rows = [Row(n, c | {SCORED: e}) for (n, c), e in zip(table.rows, endings, strict=True)]
        table = replace(table, columns=[*table.columns, SCORED], rows=rows)
        source = source.with_columns(choices=SCORED)
    are_positions = all(str(cells.get("target")).isdecimal() for _, cells in table.rows)
    if is_scored and not source.columns.answer and (are_options or are_positions):
        source = source.with_columns(answer="target")
        if are_positions and source.answer_format == "auto":
            source = source.model_copy(update={"answer_format": "index0"})
    if all(requests):
        source = source.with_columns(unseen=_not_in_prompts(table, requests))
    if any(_ignores(source, column) for column in responses):
        return table, source.with_columns(unseen=responses)
    # `exact_match` also fails a right answer in another form, so a written one is graded anew.
    grade = "acc" if is_scored and "acc" in table.columns and not _ignores(source, "acc") else None
    return table, _with_responses(table, source, responses[-1 if is_scored else 0], grade)


def _with_responses(table: Table, source: Source, response: str, grade: str | None) -> Source:
    if not (source.columns.response or isinstance(source, Logged)):
        log.warning(
            "%s is an evaluation's log, so its answers are read in place of new ones. To confirm, "
            "set `columns.response: %s`. For new answers, set `columns.ignore: %s`.",
            *(table.name, response, response),
        )
    if source.columns.response not in (None, response):
        return source
    return source.with_columns(response=response, correct=source.columns.correct or grade)


def _one_filter(table: Table, source: Source) -> Table:
    """The harness logs each question once for each filter, with the same `resps`."""
    filters = list(dict.fromkeys(str(cells.get("filter")) for _, cells in table.rows))
    listed = ", ".join(filters[:10])
    if source.filter and source.filter not in filters:
        raise UserError(f"{table.name} has no filter {source.filter!r}. Set `filter` to {listed}.")
    if len(filters) > 1 and not source.filter:
        problem = f"{table.name} repeats each question for its filters ({listed})"
        if source.columns.correct or (source.columns.response or "").startswith("filtered"):
            raise UserError(f"{problem}, whose answers and grades may differ. Set `filter` to one.")
        log.warning("%s. Each is read once.", problem)
    chosen = source.filter or filters[0]
    return replace(table, rows=[r for r in table.rows if str(r.cells.get("filter")) == chosen])


def _requests(row: Row) -> list[tuple[Any, Any]]:
    """Each prompt, with the ending that was scored after it. Older logs have lists."""
    arguments = unpacked(row.cells.get("arguments"))
    requests = map(_values, _values(arguments))
    return [(request[0], request[1]) for request in requests if len(request) > 1]


def _values(cell: Any) -> list[Any]:
    return list(cell.values()) if isinstance(cell, dict) else cell if isinstance(cell, list) else []


def _not_in_prompts(table: Table, requests: list[list[tuple[Any, Any]]]) -> list[str]:
    """The fields of `doc` that add nothing to the prompt, such as a closed-book task's passage."""
    shown: dict[str, bool] = {}
    for (_, cells), ((prompt, _), *_) in zip(table.rows[:100], requests, strict=False):
        doc = cells["doc"] if isinstance(cells.get("doc"), dict) else {}
        asked = next(iter(names.best_tier(list(doc), names.QUESTION)), None)
        words, question = names.key(str(prompt)), names.key(str(doc.get(asked)))
        for field, cell in doc.items():
            if names.is_context(field) and field != asked and not is_blank(cell):
                text = names.key(str(cell))
                adds = not isinstance(cell, str) or (text[:40] in words and text not in question)
                shown[field] = shown.get(field, False) or adds
    return [field for field, seen in shown.items() if not seen]


def _ignores(source: Source, column: str) -> bool:
    return column in names.as_list(source.columns.ignore)
