import pytest
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.questions.grading import extract_answer, is_correct


@pytest.mark.parametrize(
    ("answer", "form", "correct"),
    [
        ("the Zurich lake", "Zürich Lake", True),
        ("It was built by Ada Quill in 1850", "Ada Quill", True),
        ("in the kidney", "kidneys", True),
        ("1870s", "in 1870", False),
        ("2-9 metres", "from 2 to 9 metres", True),
        ("2-8 metres", "from 2 to 9 metres", False),
        ("Adaline", "Ada", False),
        ("$1,200.00", "1200", True),
        ("3 * 4 = 12 apples", "12", True),
        ("12 / 4 = 3", "12", False),
        ("112", "12", False),
        ("-5", "5", False),
        ("five", "5", True),
        ("1871", "3 May 1871", True),
        ("1872", "3 May 1871", False),
        ("4 May 1871", "3 May 1871", False),
        ("anything", "?", False),
    ],
)
def test_grades(answer, form, correct):
    assert is_correct(answer, [form]) == correct


@pytest.mark.parametrize(
    ("reply", "answer"), [(" **Oslo**.\nBecause", "Oslo"), (" ...", ""), ("", "")]
)
def test_the_answer_is_the_first_line(reply, answer):
    assert extract_answer(reply) == answer


@given(st.integers(-(10**9), 10**9))
def test_a_number_matches_itself_however_it_is_grouped(number):
    assert is_correct(f"about {number:,} kg.", [str(number)])
    assert not is_correct(f"{number + 1:,}", [str(number)])


@pytest.mark.parametrize(
    ("answer", "number"),
    [("It takes 6 hours to bake 40 pies", "6"), ("80 / 2 = 40", "40"), ("40", "40")],
)
def test_a_number_that_repeats_the_question_is_not_the_result(answer, number):
    assert is_correct(answer, [number], "How long do 2 ovens take for 40 pies?")
