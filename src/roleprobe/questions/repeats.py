"""Report repeated questions, options and subject names. All of them are kept."""

import logging
import re
import unicodedata
from collections.abc import Sequence

from roleprobe.questions.question import Question

log = logging.getLogger(__name__)

EXAMPLES = 3


def report_repeats(questions: Sequence[Question]) -> None:
    first_seen: dict[tuple[str, ...], Question] = {}
    repeats, conflicts = [], []
    for question in questions:
        first = first_seen.setdefault((question.text, *sorted(question.choices)), question)
        if first is not question:
            repeats.append(f"{question.origin} repeats {first.origin}")
            golds = _gold_texts(first), _gold_texts(question)
            if all(golds) and golds[0].isdisjoint(golds[1]):
                conflicts.append(f"{question.origin} against {first.origin}")
    _warn(repeats, "repeat an earlier question, in any order of options, and are kept")
    _warn(conflicts, "repeat an earlier question with another gold answer")

    doubled = [q for q in questions if len(set(q.choices)) < len(q.choices)]
    of_gold = sum(
        q.answer is not None and q.choices.count(q.choices[q.answer]) > 1 for q in doubled
    )
    _warn([q.origin for q in doubled], f"list an option twice ({of_gold} of them the gold one)")
    _report_subject_spellings(questions)


def _report_subject_spellings(questions: Sequence[Question]) -> None:
    spellings: dict[str, str] = {}
    for subject in dict.fromkeys(question.subject for question in questions):
        loose = re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", subject).casefold())
        first = spellings.setdefault(loose, subject)
        if first != subject:
            log.warning("%r and %r count as two subjects. Check their spelling.", first, subject)
            return


def _gold_texts(question: Question) -> set[str]:
    if question.answer is None:
        return {form.casefold() for form in question.accepted}
    return {question.choices[question.answer]}


def _warn(places: list[str], what: str) -> None:
    if places:
        examples = "; ".join(places[:EXAMPLES]) + "; ..." * (len(places) > EXAMPLES)
        log.warning("%d row(s) %s: %s", len(places), what, examples)
