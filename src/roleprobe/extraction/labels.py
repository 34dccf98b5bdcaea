"""Whether the model's own answer is wrong."""

from roleprobe.grading.grade import grade
from roleprobe.grading.graders import Grader
from roleprobe.grading.matching.rough import as_number, stated_number
from roleprobe.questions.question import Question


def graded(
    question: Question, answer: str, reply: str, status: str, grader: Grader
) -> tuple[int | None, str]:
    """The label and the status. A reply that is cut off, empty or unclear is no plain error."""
    if status != "answered":
        return None, status
    if question.response is not None and question.correct is not None:
        return int(not question.correct), status
    if question.answer is not None:
        # An option that repeats the gold one's text is right too.
        chosen = question.choices[question.letters.index(answer)]
        return int(chosen != question.choices[question.answer]), status
    if not question.accepted:
        return None, status
    text = answer if question.response is None else reply.strip()
    if (right := grader(text, question.accepted, question.text)) is not None:
        return int(not right), status
    wants_number = grader is grade and all(as_number(a) is not None for a in question.accepted)
    return None, "no_answer" if wants_number and stated_number(answer) is None else "unclear"
