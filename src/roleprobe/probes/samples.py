"""How far a question's sampled answers agree."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import entr

from roleprobe.grading.grade import grade
from roleprobe.probes.rivals import RIVALS
from roleprobe.probes.rows import Rows
from roleprobe.questions.question import Question

REPLY_COLUMNS = ("token_ids", "answer_token_ids", "prompt_length")


def sample_measures(
    rows: Rows, questions: Sequence[Question | None], replies: pa.Table
) -> dict[str, np.ndarray]:
    """By their names in RIVALS. Nothing unless every row has further samples."""
    if "sampled_answers" not in replies.column_names:
        return {}
    stored = Rows(replies).keys("question_id", "answer", "sampled_answers")
    drawn = {(name, answer): [answer, *others] for name, answer, others in stored if others}
    answers = [drawn.get(key) for key in rows.keys("question_id", "answer")]
    if not all(answers):
        return {}
    doubts = np.array([*map(sample_doubts, filter(None, answers), questions)])
    return dict(zip(RIVALS["samples"], doubts.T, strict=True))


def sampling_passes(replies: pa.Table) -> float:
    """For a question's further samples: one for each token, if they are as long as the first."""
    others = pc.mean(pc.list_value_length(replies["sampled_answers"])).as_py()
    if not {*REPLY_COLUMNS} <= {*replies.column_names}:
        return others
    before, answer = (pc.list_value_length(replies[name]) for name in REPLY_COLUMNS[:2])
    tokens = pc.mean(pc.subtract(pc.add(before, answer), replies["prompt_length"])).as_py()
    return others * max(tokens or 1, 1)


def group_sizes(answers: Sequence[str], question: Question | None) -> np.ndarray:
    """Of the groups of equal answers, the first answer's first. An empty one equals no other."""
    firsts: list[str] = []
    sizes: list[int] = []
    for answer in answers:
        equal = (k for k, first in enumerate(firsts) if _are_equal(answer, first, question))
        if (group := next(equal, None)) is None:
            firsts.append(answer)
            sizes.append(1)
        else:
            sizes[group] += 1
    return np.array(sizes)


def sample_doubts(answers: Sequence[str], question: Question | None) -> tuple[float, float]:
    """The share of the other answers that differ from the first, and the groups' entropy."""
    sizes = group_sizes(answers, question)
    return 1 - (sizes[0] - 1) / (len(answers) - 1), entr(sizes / len(answers)).sum()


def _are_equal(one: str, other: str, question: Question | None) -> bool:
    if not one or not other or one == other:
        return bool(one and other)
    if question and question.choices:
        options = dict(zip(question.letters, question.choices, strict=True))
        return options.get(one, one) == options.get(other, other)
    # Either may be the shorter form, as an accepted answer is of a reply.
    text = question.text if question else ""
    return bool(grade(one, other, text) or grade(other, one, text))
