import json
from pathlib import Path

import pytest
from grading import fresh_cases
from grading.reply_cases import LETTERS, METALS, OPEN
from hypothesis import given
from hypothesis import strategies as st

from roleprobe import grade, read_choice
from roleprobe.grading.answer import find_answer
from roleprobe.grading.thinking import THINKING_TAGS

PIECES = [*'ABCIa12 .,:*$()?{}"\n', "Answer: ", "the answer is ", r"\boxed{", " or ", "tin", "so "]
PIECES += ["<answer>", "Wait, ", "\nQ: ", "####", "答案是", "Ｃ", "İ", r"\text{", " is correct"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@pytest.mark.parametrize("kind", LETTERS)
def test_letters(kind):
    read = [(r, read_choice(r, (*options, METALS)[0])) for r, _, *options in LETTERS[kind]]
    assert read == [case[:2] for case in LETTERS[kind]]


@pytest.mark.parametrize("kind", OPEN)
def test_open_answers(kind):
    assert [(reply, find_answer(reply).text or None) for reply, _ in OPEN[kind]] == OPEN[kind]


def test_replies_of_mixed_kinds_are_never_misread_and_seldom_unread():
    read = [(reply, read_choice(reply, o), label) for reply, o, label in fresh_cases.LETTERS]
    read += [(reply, grade(reply, a, q), label) for q, a, reply, label in fresh_cases.OPEN]
    assert [case for case in read if case[1] not in (None, case[2])] == []
    assert sum(got != label for _, got, label in read) <= 3


def test_hard_replies_are_never_misread():
    """Two more sets of sixty made-up ones, model-labelled before the reader saw them."""
    unread = 0
    for line in Path(__file__).with_name("hard_replies.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        if "choices" in case:
            got = read_choice(case["reply"], case["choices"])
        else:
            got = grade(case["reply"], case["accepted"], case["question"])
        assert got in (None, case["label"]), case
        unread += got != case["label"]
    assert unread <= 27


@pytest.mark.parametrize(
    ("reply", "status"),
    [("C", "answered"), ("Hm.", "no_answer"), ("B or C", "unclear"), ("<think>C", "cut_off")],
)
def test_the_status_says_why_there_is_no_answer(reply, status):
    assert find_answer(reply, METALS).status == status


def test_the_template_may_open_the_thinking_with_a_model_s_own_tags():
    tags = ("<mull>", "</mull>")
    assert find_answer("Answer: A", METALS, thinking=True).status == "cut_off"
    assert find_answer("Answer: A</mull>C", METALS, thinking=True, tags=tags).text == "C"
    assert find_answer("<mull>Answer: A", METALS, tags=tags).status == "cut_off"


def test_the_offsets_are_those_of_the_last_statement():
    reply = "<think>C</think>Answer: C. Yes, the answer is **(C) tin**."
    found = find_answer(reply, METALS)
    assert (reply[: found.start][-3:], reply[found.end :]) == ("**(", ") tin**.")


@given(NOISE, st.sampled_from([(), METALS]))
def test_the_offsets_hold_the_answer_as_written(reply, choices):
    found = find_answer(reply, choices)
    written = reply[found.start : found.end]
    assert bool(found.text) == bool(written) == (found.status == "answered")
    if choices:
        assert found.text == {"tin": "C", "Ｃ": "C"}.get(written, written.upper())
    else:
        assert found.text == written


@given(NOISE, NOISE, st.sampled_from(THINKING_TAGS), st.sampled_from([(), METALS]))
def test_no_thought_changes_the_answer(thought, reply, tags, choices):
    assert find_answer(thought.join(tags) + reply, choices).text == find_answer(reply, choices).text
