from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.questions.option_order import rotated, shuffled
from roleprobe.questions.question import Question

LAST = [
    "All of the above",
    "none of these.",
    "Both of the above",
    "All the other options",
    "以上都对",
]
NAMING = ["Both A and B", "A and C", "(a) or (b)", "A, B, and C", "Same as option B", "B only"]


@pytest.mark.parametrize("option", LAST)
def test_an_option_about_the_others_stays_last(option):
    for seed in range(10):
        assert shuffled([option, "x", "y", "z"], "Which?", seed)[-1] == option
        (turned,) = rotated([Question("Which?", ("x", "y", "z", option), 3)], seed)
        assert (turned.choices[-1], turned.answer) == (option, 3)


@pytest.mark.parametrize("option", ["None", "All of the moons", "Vitamin A and zinc", "A tree"])
def test_other_options_move_without_a_word(option, caplog):
    turned = [rotated([Question("Which?", ("x", "y", option), 2)], seed)[0] for seed in range(20)]
    assert {question.answer for question in turned} == {0, 1, 2}
    assert not caplog.text


@pytest.mark.parametrize("option", NAMING)
def test_an_option_that_names_letters_is_reported_and_not_rotated(read, caplog, option):
    read(f'question,answer,distractor1,distractor2\nWhich?,"{option}",x,y\n')
    assert repr(option) in caplog.text
    question = Question("Which?", ("x", "y", "z", option), 0)
    assert all(rotated([question], seed) == [question] for seed in range(5))
    assert "not rotated" in caplog.text


def test_rotation_balances_the_gold_letter(read):
    content = "question,A,B,C,D,answer\n" + "".join(f"{i}?,w,x,y,z,A\n" for i in range(400))
    counts = Counter(question.answer for question in read(content, rotate_options=True))
    assert all(75 < counts[place] < 125 for place in range(4))


@given(st.permutations("uvwxyz"), st.integers(2, 6), st.integers(0, 5), st.integers(0, 99))
def test_rotation_keeps_the_gold_text_the_cycle_and_the_fold(letters, size, gold, seed):
    question = Question("Which?", tuple(letters[:size]), gold % size)
    (turned,) = rotated([question], seed)
    assert turned.choices[turned.answer] == question.choices[question.answer]
    assert "".join(turned.choices) in "".join(question.choices) * 2
    assert turned.group == question.group
