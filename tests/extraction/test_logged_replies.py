"""A logged reply is replayed whole, and graded by its final answer."""

from dataclasses import replace

import plain
import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st

from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract
from roleprobe.extraction.labels import provisional, relabelled
from roleprobe.grading.grade import grade
from roleprobe.prompts.settings import RoleSet
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

MODEL, TOKENIZER = tiny.make_model(), tiny.make_tokenizer()
LETTERED = Question("Which city?", ("Lyon", "Paris", "Nice"), 1)
OPEN = Question("Which city?", accepted=("Paris",))
OPENS_THINKING = tiny.TEMPLATE + "{% if enable_thinking %}<think>\n{% endif %}"
THOUGHT_CHANNEL = (
    tiny.TEMPLATE + "{{ '' if enable_thinking else '<|channel>thought\\n<channel|>' }}"
)


def run(questions, template=tiny.TEMPLATE, **keys):
    keys |= {"layers": [2], "tokenizer": TOKENIZER, "chat_template": template}
    items = [Item(question, "A" if question.choices else "Nice") for question in questions]
    return extract(MODEL, items, prompts=tiny.untrained(), **keys)


def assert_read_after(found, role, turn):
    """`turn` is all of the model's turn, up to the token that is read."""
    [row], [vector] = found.answers(role).to_pylist(), found.layer(role, 2)[1]
    text = row["prompt"].rpartition("assistant\n")[0] + "assistant\n" + turn
    tokens = TOKENIZER.encode(text, add_special_tokens=False)
    assert plain.relative_error(vector, plain.forward(MODEL, tokens)[0][2, -1]) < 1e-4


@pytest.mark.parametrize(
    ("question", "before", "answer", "after", "label"),
    [
        (LETTERED, "It lies on the Seine.\nSo the answer is", " B", ". Done.", 0),
        (LETTERED, "It lies on the Rhone.\nSo the answer is", " A", "", 1),
        (LETTERED, "<think>Answer: B? No.</think>\n\n", "C", "", 1),
        (OPEN, "It lies on the Seine.\nAnswer:\n", "Paris", ".", 0),
        (OPEN, "<think>Paris? No.</think>\n", "Lyon", ".", 1),
    ],
)
def test_the_states_are_those_of_a_plain_pass(question, before, answer, after, label):
    found = run([replace(question, response=before + answer + after)])
    assert_read_after(found, "own_answer", before + answer)
    assert_read_after(found, "generator", before)
    [row], [judged] = (found.answers(role).to_pylist() for role in ("generator", "self_verifier"))
    assert (row["label"], row["reasoning"], judged["candidate"]) == (label, before, answer.strip())
    assert set(found.answers("forced_answer")["reasoning"].to_pylist()) == {""}
    assert (found.record["logged_answers"], found.record["logged_reasoning"]) == ("all", True)


def test_another_trace_with_the_same_answer_gives_another_state():
    replies = (None, "Surely.\nAnswer: B", "Perhaps.\nAnswer: B")
    found = run([replace(LETTERED, response="B", reply=reply) for reply in replies])
    assert found.rows("own_answer")["answer"].to_pylist() == ["B"] * 3
    first, second, third = found.layer("own_answer", 2)[1]
    assert min(plain.relative_error(*pair) for pair in ((first, second), (second, third))) > 0.01
    assert not run([replace(LETTERED, response="B")]).record["logged_reasoning"]


@pytest.mark.parametrize(
    ("template", "turn"),
    [
        (OPENS_THINKING, "<think>\nLyon?</think>B"),
        (THOUGHT_CHANNEL, "<|channel>thought\nLyon?<channel|>B"),
    ],
)
def test_thoughts_are_replayed_in_the_models_own_block(template, turn):
    found = run([replace(LETTERED, response="<think>\nLyon?</think>B")], template)
    assert_read_after(found, "own_answer", turn)


def test_a_logs_own_answer_is_kept_unless_its_reply_says_otherwise():
    logged = [("B", "Hm."), ("B", "Answer: A"), ("", "Hm."), ("B", "<think>Answer: B")]
    found = run([replace(LETTERED, response=a, reply=b) for a, b in logged], ladder=False)
    rows = found.answers("generator").to_pylist()
    assert [row["status"] for row in rows] == ["answered", "unclear", "no_answer", "cut_off"]
    assert [row["label"] for row in rows] == [0, None, None, None]
    assert rows[0]["reasoning"] == "Hm.\n\nFinal answer:"


def test_a_users_grader_never_sees_the_thoughts():
    asked = [replace(OPEN, response="<think>Paris? No.</think> It is Lyon.")]
    found = run(asked, ladder=False, grader=lambda reply, accepted: accepted[0] in reply)
    assert found.rows("generator")["label"].to_pylist() == [1]


def test_a_reply_that_does_not_fit_is_refused():
    with pytest.raises(UserError, match="context of 512"):
        run([replace(LETTERED, response="B", reply="q " * 600 + "\nAnswer: B")])


KINDS = [
    *(replace(OPEN, response=text) for text in ("Paris", "Lyon", "Paris or Lyon", "")),
    Question("Which?", response="x", correct=False),
    Question("Which?", response="x"),
    replace(LETTERED, response="A"),
]


@settings(max_examples=3)
@given(st.permutations(KINDS))
def test_grading_later_gives_the_same_rows(questions):
    early, direct = run(questions, grader=provisional), run(questions)
    answers = {role: early.answers(role) for role in early.roles}
    role_set = RoleSet.model_validate(early.record["role_set"])
    later = relabelled(answers, early.items, role_set, grade)
    assert later["generator"]["label"] != answers["generator"]["label"]
    names = ["question_id", "candidate", "label", "status"]
    for role in role_set.roles:
        rows = later[role.name].select(names).to_pylist()
        assert rows == direct.answers(role.name).select(names).to_pylist()
