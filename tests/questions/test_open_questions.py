import pytest
from questions.quizzes import json_lines


@pytest.mark.parametrize(
    ("answer", "accepted"),
    [
        ("Oslo", ("Oslo",)),
        (12.5, ("12.5",)),
        (["Oslo", "", "Christiania", "Oslo"], ("Oslo", "Christiania")),
        ("['Oslo' 'Christiania']", ("Oslo", "Christiania")),
        ("[0, 1]", ("[0, 1]",)),
        ({"aliases": ["Christiania", "Oslo"], "value": "Oslo"}, ("Oslo", "Christiania")),
        ({"Aliases": ["Christiania"], "Type": "City", "Value": "Oslo"}, ("Oslo", "Christiania")),
        ("Each holds 400, so 3 hold <<3*400=1200>>1200.\n#### 1,200", ("1200",)),
    ],
)
def test_forms_of_an_open_answer(read, answer, accepted):
    (question,) = read(json_lines([{"question": "What?", "answer": answer}]), "q.jsonl")
    assert (question.choices, question.answer, question.accepted) == ((), None, accepted)


def test_answer_format_text_takes_an_answer_as_written(read):
    content = json_lines([{"question": "What does 'ab'.split() give?", "answer": "['ab']"}])
    assert read(content, "q.jsonl", answer_format="text")[0].accepted == ("['ab']",)


def test_a_column_of_aliases_adds_forms(read):
    rows = [{"question": "Where?", "answer": "Oslo", "aliases": ["Oslo", "Christiania"]}]
    assert read(json_lines(rows), "q.jsonl")[0].accepted == ("Oslo", "Christiania")


@pytest.mark.parametrize(
    "content",
    [
        "question,first,second,answer\nWhich?,elm,oak,B",
        "question,answer\nWhich? A elm B oak,(B)",
        "question,answer\nIs it elm or oak?,B. oak",
        "question,answer\nWhich? 1) elm 2) oak,2",
        "question,first,second,answer\nWhich?,elm,oak,1",
        "question,first,second,answer\nWhich?,elm,oak,oak",
        "question,trees,answer\nWhich?,elm|oak,oak",
        "question,mc_options,answer\nWhich?,elm or oak,oak",
    ],
)
def test_unrecognised_options_never_pass_as_open_questions(read, refusal, content):
    message = refusal(content + "\n")
    assert "`columns.choices`" in message and "`kind: open`" in message
    assert read(content + "\n", kind="open")[0].accepted


def test_aliases_that_other_columns_repeat_are_no_options(read):
    row = {
        "subj": "Norway",
        "obj": "Oslo",
        "question": "Where?",
        "possible_answers": ["Oslo", "O."],
    }
    assert read(json_lines([row]), "q.jsonl")[0].accepted == ("Oslo", "O.")


LETTERED = {"question": "Which has acorns?\n\nAnswer Choices:\nA. elm\nB. oak", "answer": "B"}
OPEN = {"question": "Where?", "answer": "Oslo"}


@pytest.mark.parametrize(("most", "few"), [(OPEN, LETTERED), (LETTERED, OPEN)])
def test_a_mix_of_lettered_and_open_questions_names_its_rows(read, refusal, most, few):
    content = json_lines([most] * 700 + [few, most, few])
    assert "all such lines: 701, 703" in refusal(content, "q.jsonl")
    kept = read(content, "q.jsonl", bad_rows="skip")
    assert [bool(question.choices) for question in kept] == [most is LETTERED] * 701


def test_the_guard_holds_without_answers_too(read, refusal):
    assert "`kind: open`" in refusal("question,first,second\nWhich?,elm,oak\n", need_answers=False)
    assert read("id,question\n1,Why?\n", need_answers=False)[0].text == "Why?"


def test_another_column_does_not_stand_in_for_an_empty_one_unasked(read, refusal):
    content = "question,answer,solution\nWhere?,,Look at a map.\n"
    assert "'answer' is empty" in refusal(content)
    assert read(content, columns={"answer": "solution"})[0].accepted == ("Look at a map.",)


def test_small_numbers_alone_are_open_answers(read):
    assert read("id,question,answer\n1,What is 1 + 1?,2\n")[0].accepted == ("2",)


def test_kind_multiple_choice_insists_on_options(refusal):
    assert "no choices column" in refusal("question,answer\nWhy?,So\n", kind="multiple_choice")


def test_an_empty_list_of_forms_is_refused(refusal):
    rows = [{"question": "One?", "answer": ["yes"]}, {"question": "Two?", "answer": []}]
    assert "line 2: the answer is empty" in refusal(json_lines(rows), "q.jsonl")
