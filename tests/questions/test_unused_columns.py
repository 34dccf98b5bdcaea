"""No part of a question is dropped: it joins the question, or its column is refused."""

import json

import pytest
from questions.quizzes import json_lines

CYRILLIC_C = "\N{CYRILLIC CAPITAL LETTER ES}"


@pytest.mark.parametrize("column", ["passage", "Context", "narrative", "instruction", "story"])
def test_a_passage_joins_the_question(read, refusal, caplog, column):
    content = f"question,{column},A,B,answer\nWho ran?,Ann ran.,Ann,Bo,A\nWho sat?,,Ann,Bo,B\n"
    assert [question.text for question in read(content)] == ["Ann ran.\n\nWho ran?", "Who sat?"]
    assert read(content, columns={"ignore": column})[0].text == "Who ran?"
    assert not caplog.text
    assert f"[{column}, question]" in refusal(content, columns={"question": "question"})


def test_an_instruction_may_be_the_whole_question_and_a_passage_may_not(read, refusal):
    content = "{},input,answer\nAnn ran.,Who?,Ann\nName a city.,,Oslo\n"
    assert read(content.format("instruction"))[1].text == "Name a city."
    assert "row 3: the question is empty" in refusal(content.format("passage"))


def test_an_instruction_comes_before_the_passage(read):
    record = {"context": "Ann ran.", "input": "Who ran?", "target": "Ann"}
    content = json.dumps({"task_prefix": "Be brief.", "examples": [record]})
    assert read(content, "task.json")[0].text == "Be brief.\n\nAnn ran.\n\nWho ran?"


@pytest.mark.parametrize(
    ("header", "column"),
    [
        *(
            (f"q,A,B,{column},answer", column)
            for column in ("Sentence 1", "passageText", "premise", "pasage", "Option C", "image")
        ),
        ("question,A,B,input,answer", "input"),
        (f"question,A,B,{CYRILLIC_C},answer", CYRILLIC_C),
        ("question,Option A,Option B,Otpion C,answer", "Otpion C"),
        ("question,choice1,choice2,choise3,answer", "choise3"),
        ("question,distractor1,distractor2,distracter3,answer", "distracter3"),
    ],
)
def test_a_column_that_may_belong_to_the_question_is_refused(read, refusal, header, column):
    content = f"{header}\nWhich?,x,y,more,A\n"
    message = refusal(content)
    assert f"shown {column!r}" in message and f"`columns.ignore: [{column}]`" in message
    assert read(content, columns={"ignore": column}) == read(content.replace("more", ""))


@pytest.mark.parametrize(
    "cells", [{"passage": "Ann ran.", "story": "Bo sat."}, {"context": ["Ann ran.", "Bo sat."]}]
)
def test_several_passages_are_not_joined_unasked(refusal, cells):
    content = json_lines([{"question": "Who ran?", "answer": "Ann", **cells}])
    assert all(column in refusal(content, "q.jsonl") for column in cells)


def test_rows_with_an_image_can_be_left_out(read):
    content = "question,image,answer\nWhere?,,Oslo\nWho is it?,1.png,Ann\nWhen?,,May\n"
    assert [question.text for question in read(content, bad_rows="skip")] == ["Where?", "When?"]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *((c, "more") for c in ("passage_id", "history", "notes", "answer_id", "answer_choice")),
        *(("num_options", "2"), ("paragraph", "12"), ("has_context", "True"), ("context", "which")),
    ],
)
def test_other_columns_are_neither(read, caplog, column, cell):
    (question,) = read(f"question,answer1,answer2,{column},answer\nWhich?,x,y,{cell},A\n")
    assert (question.text, caplog.text) == ("Which?", "")
