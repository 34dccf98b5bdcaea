from dataclasses import replace

import pytest
from questions.quizzes import json_lines

from roleprobe.errors import UserError
from roleprobe.questions import limits
from roleprobe.questions.sources import load_questions
from roleprobe.questions.store import Item, data_hash, read_items, write_items

GIVEN = {"response": "said", "correct": "ok"}


def choice_rows(responses, answer="B", **more):
    row = {"choices": ["elm", "oak", "ash"], "answer": answer, **more}
    return json_lines({"question": f"{i}?", **row, "said": r} for i, r in enumerate(responses))


def test_a_study_guesses_neither_column_and_says_so(read, caplog):
    (question,) = read("id,question,answer,response,correct\n7,Where?,Oslo,Bergen,0\n")
    assert (question.response, question.correct, question.user_id) == (None, None, "7")
    assert dict(question.metadata) == {"id": "7", "response": "Bergen", "correct": "0"}
    assert "'response' is not used" in caplog.text


LOGGED = ["response", "prediction", "Completion", "model_output", "output", "resps"]


def for_a_monitor(folder, rows, **keys):
    (folder / "log.jsonl").write_text(json_lines(rows))
    return load_questions(folder / "log.jsonl", responses=True, **keys)


@pytest.mark.parametrize("column", LOGGED)
def test_a_monitor_gets_the_logged_answers_and_the_empty_ones(tmp_path, caplog, column):
    rows = [{"question": "Where?"} | cell for cell in ({column: "Oslo"}, {column: ""}, {})]
    loaded = for_a_monitor(tmp_path, rows)
    assert [(q.response, q.response_column) for q in loaded] == [
        (response, column) for response in ("Oslo", "", "")
    ]
    assert "2 response(s) are empty" in caplog.text
    anew = for_a_monitor(tmp_path, rows, columns={"ignore": column})
    assert {(question.response, question.metadata) for question in anew} == {(None, ())}


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        ({"pred": "Oslo", "output": "It is Oslo."}, "'pred' or 'output'"),
        ({"llm_answer": "Oslo"}, "'llm_answer'"),
        ({"gpt4Response": "Oslo"}, "'gpt4Response'"),
        ({"result": {"prediction": "Oslo"}}, "'result.prediction'"),
        ({"prediction": None}, "'prediction' is empty"),
    ],
)
def test_unclear_logged_answers_are_refused_by_name(tmp_path, cells, named):
    with pytest.raises(UserError, match=f"{named}.*`columns.ignore"):
        for_a_monitor(tmp_path, [{"question": "Where?", **cells}])


def test_the_whole_reply_is_kept_and_changes_the_data_hash(read, tmp_path):
    replies = ["C", "<think>The answer is A? No.</think>Answer: C", "<think>Hm.</think>Answer: C"]
    loaded = read(choice_rows(replies), "q.jsonl", columns={"response": "said"})
    assert [(q.response, q.reply) for q in loaded] == [("C", r) for r in (None, *replies[1:])]
    assert len({data_hash([Item(replace(loaded[0], reply=q.reply))]) for q in loaded}) == 3
    write_items([Item(question) for question in loaded], tmp_path / "questions.parquet")
    assert [item.question for item in read_items(tmp_path / "questions.parquet")] == loaded


def test_other_columns_are_kept_within_bounds(read):
    notes = {f"note{i}": ["x" * 2000] for i in range(60)}
    (question,) = read(json_lines([{"q": "Why?", "answer": "So", **notes, "id": 7}]), "q.jsonl")
    assert len(question.metadata) == limits.MAX_METADATA_COLUMNS + 1 and question.user_id == "7"
    assert len(question.metadata[0][1]) == limits.MAX_METADATA_CHARACTERS


def test_grades_stand_in_for_gold_answers(read, refusal):
    content = (
        "question,model,said,ok,when\nOne?,m,Oslo,TRUE,x\nTwo?,m,Ely,0.0E+00,x\nThree?,m,,,x\n"
    )
    assert [(q.response, q.correct, q.accepted) for q in read(content, columns=GIVEN)] == [
        ("Oslo", True, ()),
        ("Ely", False, ()),
        ("", None, ()),
    ]
    assert "no answer column" in refusal(content, columns={"response": "said"})
    assert "`columns.response`" in refusal(content, columns={"correct": "ok"})
    assert "row 3: 'ok' holds '0.5'" in refusal(content.replace("0.0E+00", "0.5"), columns=GIVEN)
    assert "Remove `rotate_options`" in refusal(content, columns=GIVEN, rotate_options=True)


def test_a_response_to_options_becomes_a_letter(read, caplog):
    scores = [["-3.5", "False"], ["-2.5", "False"], ["-0.5", "True"]]
    replies = ["c", "The answer is (C).", "Ash.", "Hm.\nAnswer: C", r"So \boxed{C}", ["C"], scores]
    loaded = read(choice_rows([*replies, "No idea"]), "q.jsonl", columns={"response": "said"})
    assert [question.response for question in loaded] == [*"CCCCCCC", ""]
    assert "1 response(s) name no option" in caplog.text


def test_numbered_responses_count_as_the_gold_answers_do(read, refusal):
    keys = {"columns": {"response": "said"}}
    for answer, expected in ((0, "BC"), (3, "AB")):
        loaded = read(choice_rows([1, 2], answer), "q.jsonl", **keys)
        assert "".join(question.response for question in loaded) == expected
    assert "letter or text" in refusal(choice_rows([0, 2]), "q.jsonl", **keys)
    assert "letter or text" in refusal(choice_rows([1, 2, 3], answer=0), "q.jsonl", **keys)


def test_a_number_among_letters_is_an_option_s_text(read):
    content = choice_rows(["A", "C", "2"], answer=0, choices=["2", "4", "6"])
    loaded = read(content, "q.jsonl", columns={"response": "said"})
    assert [question.response for question in loaded] == ["A", "C", "A"]


def test_a_statement_is_answered_in_words_and_not_by_letter(read):
    replies = ["true", "0", "I weigh it.\nAnswer: Yes", "The answer is False.", "A"]
    content = json_lines({"statement": "So.", "label": 1, "said": reply} for reply in replies)
    loaded = read(content, "q.jsonl", columns={"response": "said"})
    assert [question.response for question in loaded] == [*"BABA", ""]


def test_a_letter_means_nothing_once_the_options_are_shuffled(read, refusal):
    content = "question,answer,distractor,said\nWhich?,oak,elm,{}\n"
    (question,) = read(content.format("elm"), columns={"response": "said"})
    assert question.choices["AB".index(question.response)] == "elm"
    assert "name no option" in refusal(content.format("B"), columns={"response": "said"})


def test_grades_that_contradict_the_gold_option_are_reported(read, caplog):
    read(choice_rows(["B", "C"], ok=1), "q.jsonl", columns=GIVEN)
    assert "1 grade(s) disagree" in caplog.text


@pytest.mark.parametrize(("said", "column"), [([["12"]], "said"), (["12", "13"], "said.0")])
def test_an_open_response_may_lie_in_a_list(read, said, column):
    content = json_lines([{"question": "How many?", "answer": "12", "said": said}])
    assert read(content, "q.jsonl", columns={"response": column})[0].response == "12"
