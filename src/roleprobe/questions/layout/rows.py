"""Turn a table's rows into questions."""

import unicodedata
from functools import partial

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.formats.table import Table
from roleprobe.questions.layout import implied_options, names, responses
from roleprobe.questions.layout.answer_key import take_gold_options
from roleprobe.questions.layout.cells import CellError
from roleprobe.questions.layout.columns import Layout, find_layout, missing
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.hidden_options import refuse_hidden_options
from roleprobe.questions.layout.metadata import kept_columns, metadata_of, number_of
from roleprobe.questions.layout.nested import with_nested_fields
from roleprobe.questions.layout.open_answers import take_accepted_forms
from roleprobe.questions.layout.options import OptionReader, Options, checked
from roleprobe.questions.layout.scores import best_first
from roleprobe.questions.layout.unused import UnusedColumns
from roleprobe.questions.layout.wrong_answers import WrongAnswerReader
from roleprobe.questions.option_order import shuffled, warn_of_named_letters
from roleprobe.questions.question import Question, id_column
from roleprobe.questions.settings import Source


def questions_in(table: Table, source: Source, need_answers: bool, subject: str) -> list[Question]:
    table = with_nested_fields(table, source.columns)
    need_answers = need_answers and not source.columns.correct
    layout = find_layout(table, source, need_answers)
    unused = UnusedColumns(layout.unused, layout.question, layout.options, source.columns)

    drafts = Drafts(table, source.bad_rows == "skip")
    drafts.each(partial(_take_text, layout=layout, default_subject=subject))
    drafts.each(lambda draft: unused.check(draft.row.cells))
    reading = _take_options_and_answers(drafts, layout, source)
    if layout.response:
        responses.take_responses(drafts, layout.response, reading)
    if layout.correct:
        drafts.each(partial(responses.take_grade, column=layout.correct))
    if reading == "open" and source.kind == "auto":
        refuse_hidden_options(drafts, layout)
    drafts.each(partial(_check, need_answers=need_answers))
    drafts.report_left_out()

    others = kept_columns(layout.unused)
    ids = [column for column in others if id_column([column])]
    questions = [
        Question(
            *(d.text, d.options.texts, d.answer, d.accepted, d.subject, table.place(d.row)),
            *(metadata_of(d.row, others), d.response, d.correct),
            number=number_of(d.row, ids) if ids else None,
            reply=d.reply,
            response_column=layout.response or "",
        )
        for d in drafts
    ]
    if reading == "shuffled":
        cure = "The options were shuffled, so write out what it means, or give them in order."
        warn_of_named_letters(questions, cure)
    return questions


def _take_text(draft: Draft, layout: Layout, default_subject: str) -> None:
    draft.text = "\n\n".join(filter(None, map(draft.text_in, layout.question)))
    *before, asked = layout.question
    if not draft.text_in(asked) and names.best_tier(before, names.PASSAGES[1:]):
        draft.text = ""  # An instruction may be the whole question, and a passage never is.
    subject = draft.text_in(layout.subject) if layout.subject else default_subject
    draft.subject = unicodedata.normalize("NFC", subject)
    _check_length(draft)


def _take_options_and_answers(drafts: Drafts, layout: Layout, source: Source) -> str | None:
    """Returns how the gold answers were read: "open", "shuffled", or one of `READINGS`."""
    if layout.scored or (layout.answers and layout.answers[0] in layout.options):
        _take_shuffled(drafts, layout, source)
        return "shuffled"
    if layout.options:
        reader = OptionReader(drafts.table, layout.options, source.option_separator)
        drafts.each(lambda draft: setattr(draft, "options", reader.options(draft.row)))
    elif source.kind in ("auto", "multiple_choice") and implied_options.has_options_in_text(
        drafts, layout, source
    ):
        implied_options.take_options_from_text(drafts)
    elif source.kind != "open" and implied_options.is_true_or_false(drafts, layout, source):
        drafts.each(partial(implied_options.take_truth, layout=layout))
        return "text"
    elif source.kind == "multiple_choice":
        raise UserError(missing(drafts.table, "choices"))
    else:
        if source.kind == "auto":
            implied_options.reject_lettered_rows(drafts, layout)
        take_accepted_forms(drafts, layout, source)
        return "open"
    return (
        take_gold_options(drafts, layout.answers, source.answer_format) if layout.answers else None
    )


def _take_shuffled(drafts: Drafts, layout: Layout, source: Source) -> None:
    """Where the file sets the gold option apart, it would otherwise always be A."""
    if layout.scored:
        column = layout.options[0]

        def gold_first(draft: Draft) -> tuple[str, ...]:
            return best_first(draft.cell(column), column)
    else:
        gold_first = WrongAnswerReader(drafts.table, layout, source.option_separator).gold_first

    def take(draft: Draft) -> None:
        texts = checked(Options(gold_first(draft))).texts
        draft.options = Options(shuffled(texts, draft.text, source.seed))
        draft.answer = draft.options.texts.index(texts[0])

    drafts.each(take)


def _check(draft: Draft, need_answers: bool) -> None:
    if not draft.text:
        raise CellError("the question is empty. Fill it in, or remove the row")
    if need_answers and draft.answer is None and not draft.accepted:
        raise CellError("the answer is empty. Fill it in, or remove the row")
    if len(set(draft.options.texts)) == 1:
        raise CellError("all its options are the same, so none is wrong. Mend or remove the row")
    _check_length(draft)


def _check_length(draft: Draft) -> None:
    reply = draft.reply or draft.response or ""
    length = len(draft.text) + sum(map(len, draft.options.texts)) + len(reply)
    if length > limits.MAX_QUESTION_CHARACTERS:
        raise CellError(
            f"the question, its options and any response have more than "
            f"{limits.MAX_QUESTION_CHARACTERS:,} characters. Shorten them, or remove the row"
        )
