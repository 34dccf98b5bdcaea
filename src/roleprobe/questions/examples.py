"""Few-shot examples, which are never among the tested questions."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from roleprobe.errors import UserError
from roleprobe.files.hashing import draw
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Examples


def draw_examples(
    pool: Sequence[Question], wanted: Examples, subjects: set[str], seed: int
) -> dict[str, tuple[Question, ...]]:
    """The examples for each subject. A smaller count gives the first of a larger one's."""
    solved = {_wording(q): q for q in reversed(pool) if q.answer is not None or q.accepted}
    families = defaultdict(list)
    for question in sorted(solved.values(), key=lambda q: draw(seed, "example", q.group)):
        families[question.subject if wanted.per_subject else None].append(question)
    chosen = {}
    for subject in sorted(subjects):
        family = families[subject if wanted.per_subject else None]
        if len(family) < wanted.count:
            where = f" on the subject {subject!r}" * wanted.per_subject
            raise UserError(
                f"`examples` asks for {wanted.count}, and its source has {len(family)} question(s) "
                f"with a gold answer{where}. Ask for fewer, or set `examples.source`."
            )
        chosen[subject] = tuple(family[: wanted.count])
    return chosen


def without_examples(questions: Sequence[Question], examples: Sequence[Question]) -> list[Question]:
    """Also without their repeats, in any letter case, spacing or order of options."""
    if not examples:
        return list(questions)
    for example in examples:
        if example.answer is None and not example.accepted:
            raise UserError(f"The example {example.text[:60]!r} has no gold answer. Give it one.")
        if questions and bool(example.choices) != bool(questions[0].choices):
            raise UserError(
                f"Only one of the example at {example.origin} and the question at "
                f"{questions[0].origin} has options. Take `examples` of the questions' own kind."
            )
    shown = set(map(_wording, examples))
    if kept := [question for question in questions if _wording(question) not in shown]:
        return kept
    raise UserError("Every question is one of the `examples`. Ask for fewer, or add questions.")


def _wording(question: Question) -> tuple[str, ...]:
    texts = (unicodedata.normalize("NFKC", text) for text in (question.text, *question.choices))
    text, *options = (" ".join(text.casefold().split()) for text in texts)
    return text.rstrip(" ?."), *sorted(options)
