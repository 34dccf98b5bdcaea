"""The questions stage as the workflow runs it."""

import logging
from pathlib import Path

from roleprobe.questions.distractors import ReferenceAnswers, wrong_option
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
    sample = take_sample(questions, dataset)
    if sample[0].choices:
        return [Item(question, wrong_option(question, dataset.seed)) for question in sample]
    references = ReferenceAnswers(questions, dataset.seed)
    return [Item(question, references.wrong_answer(question)) for question in sample]


def prepare_questions(dataset: Dataset, out: Path) -> None:
    write_items(select_items(dataset), out)
