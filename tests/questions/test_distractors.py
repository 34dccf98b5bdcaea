from hypothesis import given
from hypothesis import strategies as st

from roleprobe.questions.distractors import ReferenceAnswers, wrong_option
from roleprobe.questions.question import Question


@given(st.lists(st.sampled_from("xyz"), min_size=1, max_size=24), st.integers(0, 999))
def test_a_distractor_never_has_the_gold_text(others, seed):
    question = Question("Which?", ("x", "w", *others), 0)
    assert question.choices[question.letters.index(wrong_option(question, seed))] != "x"


def test_every_wrong_option_gets_its_turn():
    letters = [wrong_option(Question(f"q{n}", tuple("wxyz"), 1), 42) for n in range(300)]
    assert all(70 < letters.count(letter) < 130 for letter in "ACD")


def test_an_open_distractor_is_a_wrong_reference_answer_of_the_same_form():
    years = [
        Question(f"When was fort {n} built?", accepted=(str(1800 + n % 9),)) for n in range(30)
    ]
    names = [
        Question(f"Who built fort {n}?", accepted=(f"Builder {'abc'[n % 3]}x",)) for n in range(9)
    ]
    references = ReferenceAnswers(years + names, 42)
    for family in (years, names):
        for question in family:
            wrong = references.wrong_answer(question)
            assert wrong != question.accepted[0]
            assert wrong in {other.accepted[0] for other in family}


def test_an_open_distractor_is_never_the_right_answer_in_another_spelling():
    answers = ["0.25", "1/4", ") }", ") }", "0.75"]
    questions = [Question(f"Number {n}?", accepted=(text,)) for n, text in enumerate(answers)]
    for seed in range(10):
        wrong = [ReferenceAnswers(questions, seed).wrong_answer(q) for q in questions]
        assert not {*wrong[:2]} & {"0.25", "1/4"} and ") }" not in wrong[2:4]
