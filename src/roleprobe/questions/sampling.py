"""Which questions a study uses."""

from collections import defaultdict
from collections.abc import Sequence

from roleprobe.files.hashing import draw
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Dataset


def take_sample(
    questions: Sequence[Question], dataset: Dataset, *, all_in_order: bool = False
) -> list[Question]:
    """A smaller sample is always the start of a larger one. `all_in_order` gives the largest."""
    if dataset.questions == "all":
        return list(questions)
    ordered = questions if dataset.sample == "first" else _stratified_order(questions, dataset.seed)
    return list(ordered if all_in_order else ordered[: dataset.questions])


def _stratified_order(questions: Sequence[Question], seed: int) -> list[Question]:
    """Interleave the subjects so that every prefix holds them in proportion. Repeats go last."""
    seen: set[str] = set()
    repeats: list[Question] = []
    by_subject: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        group = question.group
        (repeats if group in seen else by_subject[question.subject]).append(question)
        seen.add(group)

    placed = []
    for subject, members in by_subject.items():
        members.sort(key=lambda question: draw(seed, "sample", question.id))
        offset = draw(seed, "subject", subject) / 2**64
        placed += [((rank + offset) / len(members), q) for rank, q in enumerate(members)]
    return [question for _, question in sorted(placed, key=lambda pair: pair[0])] + repeats
