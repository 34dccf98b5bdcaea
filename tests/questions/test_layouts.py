import pytest
from questions.quizzes import QUIZ, brief, delimited, grid, json_lines, records

HEADER = "question,A,B,C,answer\n"


@pytest.mark.parametrize(
    "answer",
    [
        "b",
        "B.",
        "(B)",
        "b)",
        "[B]",
        "Option B",
        "Answer: B",
        "**B**",
        "Ｂ",
        "B. oak",
        "['B']",
        "OAK",
    ],
)
def test_an_answer_may_be_written_in_many_ways(read, answer):
    assert read(f"{HEADER}Which has acorns?,elm,oak,ash,{answer}\n")[0].answer == 1


@pytest.mark.parametrize("answer", ["D", "B. elm", "A and B", "-1", "1.5", "4"])
def test_an_answer_that_fits_no_option_is_refused(refusal, answer):
    message = refusal(f"{HEADER}First?,elm,oak,ash,A\nSecond?,elm,oak,ash,{answer}\n")
    assert f"row 3: the answer {answer!r} is not one of A, B, C" in message


@pytest.mark.parametrize(
    ("rows", "golds"),
    [
        ("One?,x,y,z,1\nTwo?,x,y,z,2.0\n", {"index0": [1, 2], "index1": [0, 1]}),
        ("One?,C,A,B,A\nTwo?,B,C,A,C\n", {"letter": [0, 2], "text": [1, 1]}),
        ("One?,3,1,2,3\nTwo?,2,3,1,1\n", {"index1": [2, 0], "text": [0, 2]}),
    ],
)
def test_two_readings_that_both_fit_ask_for_the_key(read, refusal, rows, golds):
    assert f"`answer_format` to {' or '.join(golds)}." in refusal(HEADER + rows)
    for answer_format, expected in golds.items():
        assert [q.answer for q in read(HEADER + rows, answer_format=answer_format)] == expected


def test_one_row_settles_the_reading_of_all(read):
    assert [q.answer for q in read(f"{HEADER}One?,C,A,B,A\nTwo?,x,y,z,z\n")] == [1, 2]


def test_an_answer_may_name_its_column(read):
    assert read("question,option1,option2,answer\nWhich?,x,y,Option2\n")[0].answer == 1


def test_labels_outrank_positions_and_may_change_by_row(read):
    rows = [
        {"question": "One?", "choices": {"text": ["x", "y"], "label": ["B", "A"]}, "answer": "A"},
        {"question": "Two?", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answer": "1"},
    ]
    assert [q.answer for q in read(json_lines(rows), "q.jsonl")] == [1, 0]


def test_two_answer_columns_must_agree(read, refusal):
    header = "question,A,B,C,answer,answer_index\n"
    assert read(header + "Which?,x,y,z,B,1\n")[0].answer == 1
    assert "row 2: the columns" in refusal(header + "Which?,x,y,z,B,0\n")


def test_a_mapping_covers_other_names(read, refusal):
    content = delimited(
        [["Frage", "w", "x", "y", "z", "Lösung"], *grid(records(QUIZ, "letters"))[1:]]
    )
    assert "'Frage', 'w'" in refusal(content)
    columns = {"question": "frage", "choices": ["w", "x", "y", "z"], "answer": "Lösung"}
    assert brief(read(content, columns=columns)) == QUIZ
    assert "`columns.subject`" in refusal(content, columns={**columns, "subject": "Fach"})


def test_without_a_header_columns_are_mapped_by_number(read):
    columns = {"question": 2, "choices": [3, 4], "answer": 5}
    loaded = read("q1,Which?,x,y,B\n", header=False, columns=columns)
    assert brief(loaded) == [("Which?", ("x", "y"), 1)]


def test_options_may_share_a_cell(read, refusal):
    assert read("question,options,answer\nWhich?,x | y,B\n")[0].choices == ("x", "y")
    commas = 'question,options,answer\nWhich?,"x, y",B\n'
    assert "`option_separator`" in refusal(commas)
    assert read(commas, option_separator=",")[0].choices == ("x", "y")


@pytest.mark.parametrize(
    "wrong", [{"distractor1": "x", "distractor2": "y"}, {"incorrect_answers": ["x", "y"]}]
)
def test_a_gold_column_is_shuffled_in_among_its_distractors(read, wrong):
    rows = [{"question": f"Number {i}?", "correct_answer": "gold", **wrong} for i in range(30)]
    loaded = read(json_lines(rows), "q.jsonl")
    assert {(q.choices[q.answer], *sorted(q.choices)) for q in loaded} == {
        ("gold", "gold", "x", "y")
    }
    assert {q.answer for q in loaded} == {0, 1, 2}


def test_answers_may_be_missing_when_they_are_not_needed(read, refusal):
    content = "question,A,B\nWhich?,x,y\n"
    assert "are: 'question', 'A', 'B'. Add one, or name it in `columns.answer`" in refusal(content)
    assert brief(read(content, need_answers=False)) == [("Which?", ("x", "y"), None)]
    partly = read(f"{HEADER}One?,x,y,z,\nTwo?,x,y,z,C\n", need_answers=False)
    assert [q.answer for q in partly] == [None, 2]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (HEADER + "Which?,x,x,x,A", "row 2: all its options are the same"),
        (HEADER + "Which?,x,,z,A", "row 2: option 2 is empty"),
        (HEADER + "Which?,x,y,z,", "row 2: the answer is empty"),
        (HEADER + ",x,y,z,A", "row 2: the question is empty"),
        (HEADER + "One?,x,y,z,A\nTwo?,,,,oak", "row 3: it has 0 option(s)"),
        ("question,A,B,D,answer\nWhich?,x,y,z,A", "have a gap"),
        ("question,A,B,answer,answer\nWhich?,x,y,A,B", "two columns named 'answer'"),
        ("question,A,B,options,answer\nWhich?,x,y,y|x,A", "`columns.choices`"),
        ("question,choices,answer\nWhich?,['x' ... 'z'],A", "not a list of options"),
        (f'question,choices,answer\nWhich?,"{list(range(27))}",A', "27 option(s)"),
    ],
)
def test_a_bad_row_or_header_is_named(refusal, content, expected):
    assert expected in refusal(content + "\n")


def test_repeats_are_kept_and_reported(read, caplog):
    rows = "Same?,x,y,z,A\nSame?,z,y,x,C\nSame?,x,y,z,B\nSame?,p,q,r,A\nTwice?,x,x,z,A\n"
    assert len(read(HEADER + rows)) == 5
    repeats, conflicts, doubled = caplog.messages
    assert repeats.startswith("2 row(s) repeat")
    assert conflicts.startswith("1 row(s)") and "row 4 against" in conflicts
    assert "1 of them the gold one" in doubled


@pytest.mark.parametrize("other", ["art.", "Ａｒｔ"])
def test_subjects_that_differ_only_in_spelling_are_reported(read, caplog, other):
    read(f"question,A,B,answer,subject\nOne?,x,y,A,Art\nTwo?,x,y,A,{other}\n")
    assert f"'Art' and {other!r}" in caplog.text
