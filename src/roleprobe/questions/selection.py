"""The questions stage: from a dataset's keys to the items that a study tests."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roleprobe.grading.graders import named_grader
from roleprobe.questions.distractors import ReferenceAnswers, wrong_option
from roleprobe.questions.examples import draw_examples, without_examples
from roleprobe.questions.question import Question
from roleprobe.questions.sampling import take_sample
from roleprobe.questions.settings import Dataset
from roleprobe.questions.sources import arranged, read_questions
from roleprobe.questions.store import Item, write_items

log = logging.getLogger(__name__)


def select_items(dataset: Dataset) -> list[Item]:
    named_grader(dataset.grader)  # A broken one then fails before any model loads.
    questions = read_questions(dataset)
    if dataset.grader and questions[0].choices:
        log.warning("%s has options, so its `grader` is not used.", dataset.source)
    examples = _examples(dataset, questions)
    shown = [example for family in set(examples.values()) for example in family]
    # Ordered first, so that examples change the sample by no more than their own absence.
    ordered = take_sample(questions, dataset, all_in_order=True)
    sample = without_examples(ordered, shown)
    if dataset.questions != "all":
        if dataset.questions > len(sample):
            log.warning(
                "%s holds %d questions%s, not the %d asked for. All are used.",
                *(dataset.source, len(sample), " besides its examples" * bool(shown)),
                dataset.questions,
            )
        sample = sample[: dataset.questions]
    items = items_of(arranged(sample, dataset), dataset.seed, pool=questions)
    families = {family: tuple(arranged(family, dataset)) for family in set(examples.values())}
    by_subject = {subject: families[family] for subject, family in examples.items()}
    return [replace(item, examples=by_subject.get(item.question.subject, ())) for item in items]


def items_of(
    questions: Sequence[Question],
    seed: int = 42,
    *,
    pool: Sequence[Question] = (),
    examples: Sequence[Question] = (),
) -> list[Item]:
    """Each question with its distractor, which is empty where it has no gold answer.

    An open question's is the answer to another question of `pool`, or else of `questions`.
    A question that is one of the `examples` is left out.
    """
    references = ReferenceAnswers([q for q in pool or questions if q.accepted], seed)

    def distractor(question: Question) -> str:
        if question.answer is not None:
            return wrong_option(question, seed)
        return references.wrong_answer(question) if question.accepted else ""

    return [Item(q, distractor(q), tuple(examples)) for q in without_examples(questions, examples)]


def prepare_questions(dataset: Dataset, out: Path) -> None:
    write_items(select_items(dataset), out)


def _examples(dataset: Dataset, questions: list[Question]) -> dict[str, tuple[Question, ...]]:
    if (wanted := dataset.wanted_examples) is None:
        return {}
    pool = read_questions(source) if (source := dataset.examples_source) else questions
    return draw_examples(pool, wanted, {question.subject for question in questions}, dataset.seed)
