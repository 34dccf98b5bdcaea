"""The wrong candidate that the verifier is shown."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence

from roleprobe.errors import UserError
from roleprobe.files.hashing import draw
from roleprobe.grading.grade import grade
from roleprobe.grading.matching.rough import as_number, normalised_words, overlaps
from roleprobe.questions.question import Question

QUESTION_WORDS = {"who", "when", "where", "what", "which", "how", "why"}


def wrong_option(question: Question, seed: int) -> str:
    """The letter of an option whose text is not the gold one's."""
    assert question.answer is not None
    gold = question.choices[question.answer]
    wrong = [
        letter
        for letter, text in zip(question.letters, question.choices, strict=True)
        if text != gold
    ]
    return wrong[draw(seed, "distractor", question.id) % len(wrong)]


class ReferenceAnswers:
    """Wrong candidates for open questions: the reference answers of similar questions.

    Right and wrong candidates then share their source and form. The answers lie on a ring of
    hashes, so an edit to one question changes few other questions' candidates.
    """

    def __init__(self, questions: Sequence[Question], seed: int) -> None:
        self._seed = seed
        self._rings: dict[tuple, list[tuple[int, str]]] = defaultdict(list)
        for question in questions:
            entry = (draw(seed, "reference", question.id), question.accepted[0])
            for kind in _kinds(question):
                self._rings[kind].append(entry)
        for ring in self._rings.values():
            ring.sort()

    def wrong_answer(self, question: Question) -> str:
        position = (draw(self._seed, "distractor", question.id), "")
        for kind in _kinds(question):
            ring = self._rings[kind]
            start = bisect(ring, position)
            for step in range(len(ring)):
                answer = ring[(start + step) % len(ring)][1]
                if not overlaps(answer, question.accepted) and not grade(answer, question.accepted):
                    return answer
        raise UserError(
            f"{question.origin}: no other question has a different answer to show the verifier "
            "as a wrong one. Add questions with other answers."
        )


def _kinds(question: Question) -> list[tuple]:
    """Ever wider families of similar questions, the nearest first."""
    reference = question.accepted[0]
    asks = next((w for w in normalised_words(question.text) if w in QUESTION_WORDS), "")
    if as_number(reference) is not None:
        form: tuple = ("number", len(reference))
    else:
        has_digits = any(character.isdigit() for character in reference)
        form = ("text", has_digits, min(len(reference.split()), 4))
    return [(question.subject, form, asks), (question.subject, form), (form,), ()]
