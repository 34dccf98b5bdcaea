"""The questions stage as the workflow runs it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from roleprobe.questions.distractors import ReferenceAnswers, wrong_option
from roleprobe.questions.question import Question
from roleprobe.questions.sampling import take_sample
from roleprobe.questions.settings import Dataset
from roleprobe.questions.sources import load_questions
from roleprobe.questions.store import Item, write_items

log = logging.getLogger(__name__)


def select_items(dataset: Dataset) -> list[Item]:
    questions = load_questions(dataset)
    if dataset.questions != "all" and dataset.questions > len(questions):
        log.warning(
            "%s holds %d questions, not the %d asked for. All are used.",
            dataset.source,
            len(questions),
            dataset.questions,
        )
    return items_of(take_sample(questions, dataset), dataset.seed, pool=questions)


def items_of(
    questions: Sequence[Question], seed: int = 42, *, pool: Sequence[Question] = ()
) -> list[Item]:
    """Each question with its distractor, which is empty where it has no gold answer.

    An open question's is the answer to another question of `pool`, or else of `questions`.
    """
    references = ReferenceAnswers([q for q in pool or questions if q.accepted], seed)

    def distractor(question: Question) -> str:
        if question.answer is not None:
            return wrong_option(question, seed)
        return references.wrong_answer(question) if question.accepted else ""

    return [Item(question, distractor(question)) for question in questions]


def prepare_questions(dataset: Dataset, out: Path) -> None:
    write_items(select_items(dataset), out)
