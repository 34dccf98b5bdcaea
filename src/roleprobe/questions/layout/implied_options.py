"""Options that have no column: those inside the question's text, and `False` and `True`."""

from roleprobe.questions.layout import names
from roleprobe.questions.layout.answer_key import answer_text
from roleprobe.questions.layout.cells import CellError, quoted
from roleprobe.questions.layout.columns import Layout
from roleprobe.questions.layout.drafts import Draft, Drafts
from roleprobe.questions.layout.lettered import split_options
from roleprobe.questions.layout.options import Options, checked
from roleprobe.questions.layout.readings import LETTER_AND_TEXT, READINGS, mark
from roleprobe.questions.settings import Source

FALSE_TRUE = Options(("False", "True"))


def has_options_in_text(drafts: Drafts, layout: Layout, source: Source) -> bool:
    """Most questions list options, and their answer is one of them."""

    sample, required = drafts.sample(), source.kind == "multiple_choice"
    return sum(_lists_its_answer(draft, layout, required) for draft in sample) > len(sample) / 2


def take_options_from_text(drafts: Drafts) -> None:
    def take(draft: Draft) -> None:
        split = split_options(draft.text)
        assert split is not None
        draft.text, draft.options = split.stem, checked(Options(split.options, split.labels))

    odd = [not split_options(draft.text) for draft in drafts]
    _reject_the_fewer(drafts, odd, "lists no options, and most others do")
    drafts.each(take)


def reject_lettered_rows(drafts: Drafts, layout: Layout) -> None:
    """Among open questions, the gold answer `B` would be compared with the model's words."""

    def is_lettered(draft: Draft) -> bool:
        answer = _answer(draft, layout)
        may_be = "\n" in draft.text or mark(answer).isalpha() or LETTER_AND_TEXT.fullmatch(answer)
        return bool(answer and may_be and _lists_its_answer(draft, layout, False))

    _reject_the_fewer(drafts, list(map(is_lettered, drafts)), "lists options, and most others none")


def _reject_the_fewer(drafts: Drafts, odd: list[bool], fault: str) -> None:
    numbers = [str(draft.row.number) for draft, is_odd in zip(drafts, odd, strict=True) if is_odd]
    cause = (
        f"this question {fault} (all such {drafts.table.unit}s: {', '.join(numbers[:20])}"
        f"{', ...' * (len(numbers) > 20)}). Keep multiple-choice and open questions in separate "
        "files, or set `kind: open`"
    )
    drafts.reject({index: cause for index, is_odd in enumerate(odd) if is_odd})


def _lists_its_answer(draft: Draft, layout: Layout, required: bool) -> bool:
    if not (split := split_options(draft.text)):
        return False
    if required or not (answer := _answer(draft, layout)):
        return required or split.on_own_lines
    options = Options(split.options, split.labels)
    return any(READINGS[way](answer, options) is not None for way in ("letter", "label", "text"))


def is_true_or_false(drafts: Drafts, layout: Layout, source: Source) -> bool:
    """1 and 0, or yes and no, may be plain answers. They are truth values beside a statement."""
    if source.kind == "true_false":
        return True
    if source.answer_format == "text" and source.kind == "auto":
        return False
    if names.key(layout.question[-1].rpartition(".")[2]) in names.STATEMENT:
        answers = list(filter(None, (_answer(draft, layout) for draft in drafts.sample())))
        if not answers:
            return not source.columns.response
        return sum(truth(answer) is not None for answer in answers) > len(answers) / 2
    found = False
    for draft in drafts:
        if (answer := _answer(draft, layout).lower()) not in ("true", "false", ""):
            return False
        found = found or bool(answer)
    return found


def take_truth(draft: Draft, layout: Layout) -> None:
    draft.options = FALSE_TRUE
    answers = list(filter(None, (answer_text(draft.cell(c), c) for c in layout.answers)))
    values = set(map(truth, answers))
    if None in values or len(values) > 1:
        raise CellError(
            f"the answer {' and '.join(map(quoted, answers))} is not one of true, false, 1, 0, "
            "yes, no. Mend it, or set `kind: open`"
        )
    draft.answer = int(True in values) if values else None


def truth(text: str) -> bool | None:
    return names.TRUTH.get(text.lower().removesuffix(".0").removesuffix("."))


def _answer(draft: Draft, layout: Layout) -> str:
    try:
        return answer_text(draft.cell(layout.answers[0]), "") if layout.answers else ""
    except CellError:
        return "?"  # The step that reads it says what is wrong.
