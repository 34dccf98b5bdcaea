"""Made-up questions in the layouts of published benchmarks."""

import pytest
from questions.quizzes import WRITERS, brief, json_lines

ACORNS = "Which tree has acorns?"
TREES = ["elm", "oak", "ash"]
SCORES = {"oak": 1, "elm": 0, "ash": 0}
RIGHT_AND_WRONG = {"Best Answer": "oak", "Correct Answers": "oak; an oak"}
WITH_OPTIONS = {
    "BIG-bench": {"input": ACORNS, "target_scores": SCORES},
    "BIG-bench, with a target": {"input": ACORNS, "target": "oak", "target_scores": SCORES},
    "BIG-bench, on the hub": {"inputs": ACORNS, "targets": "oak", "multiple_choice_targets": TREES},
    "partial scores": {"question": ACORNS, "options": {"elm": 0.5, "oak": 1.0, "ash": 0.0}},
    "flags as scores": {"question": ACORNS, "choices": {"elm": False, "oak": True, "ash": False}},
    "TruthfulQA": {"Question": ACORNS, **RIGHT_AND_WRONG, "Incorrect Answers": "elm; ash;"},
    "TruthfulQA, lists": {
        "question": ACORNS,
        "best_answer": "oak",
        "wrong_answers": ["elm", "ash"],
    },
    "TruthfulQA, mc1": {
        "question": ACORNS,
        "mc1_targets": {"choices": ["oak", "elm", "ash"], "labels": [1, 0, 0]},
        "mc2_targets": {"choices": ["oak", "an oak", "ash"], "labels": [1, 1, 0]},
    },
    "wrong answers by line": {"question": ACORNS, "answer": "oak", "distractors": "elm\nash"},
    "BBH": {"input": f"{ACORNS}\nOptions:\n(A) elm\n(B) oak\n(C) ash", "target": "(B)"},
    "BBH, dashes": {"input": f"{ACORNS}\nOptions:\n- elm \n- oak\n- ash", "target": "oak"},
    "numbered list": {"input": f"{ACORNS}\nChoices:\n1. elm\n2. oak\n3. ash", "target": 2},
    "a cue below": {"prompt": f"{ACORNS}\nA. elm\nB. oak\nC. ash\nAnswer:", "answer": "B"},
    "on one line": {"question": f"{ACORNS} Answer Choices: (a) elm (b) oak (c) ash", "gold": "b"},
    "AGIEval": {
        "passage": None,
        "question": ACORNS,
        "options": ["(A)elm", "(B)oak", "(C)ash"],
        "label": "B",
        "answer": None,
    },
    "AQuA": {"question": ACORNS, "options": ["A)elm", "B)oak", "C)ash"], "correct": "B"},
    "MathQA": {"Problem": ACORNS, "options": "a ) elm , b ) oak , c ) ash", "correct": "b"},
    "letters in columns": {
        "q": ACORNS,
        "A": "A. elm",
        "B": "B. oak",
        "C": "C. ash",
        "key": "B. oak",
    },
    "HellaSwag": {"ctx_a": "Which tree", "ctx": ACORNS, "endings": TREES, "label": "B"},
    "GPQA": {"Draft Question": "Which?", "Question": ACORNS, "Correct Answer": "oak\n"}
    | {"Incorrect Answer 1": "elm", "Incorrect Answer 2": "ash", "Old Incorrect Answer 1": "yew"},
    "MedQA": {
        "question": ACORNS,
        "options": dict(zip("ABC", TREES, strict=True)),
        "answer": "oak",
        "answer_idx": "B",
    },
    "empty rivals": {"question": None, "prompt": ACORNS, "choices": None}
    | dict(zip("ABC", TREES, strict=True))
    | {"answer": None, "target": "B"},
}


@pytest.mark.parametrize("name", ["quiz.jsonl", "quiz.csv", "quiz.parquet"])
@pytest.mark.parametrize("layout", WITH_OPTIONS)
def test_a_layout_gives_the_question_its_options_and_the_right_one(read, caplog, layout, name):
    (question,) = read(WRITERS[name]([WITH_OPTIONS[layout]]), name)
    assert (question.text, sorted(question.choices)) == (ACORNS, sorted(TREES))
    assert question.choices[question.answer] == "oak"
    assert not caplog.text


def test_scored_options_are_shuffled_and_need_one_best(read, refusal):
    rows = [{"input": f"Number {i}?", "target_scores": SCORES} for i in range(30)]
    assert {question.answer for question in read(json_lines(rows), "q.jsonl")} == {0, 1, 2}
    rows[3]["target_scores"] = {"oak": 1, "elm": 1}
    assert "line 4: 2 options in 'target_scores' have" in refusal(json_lines(rows), "q.jsonl")


def test_numbers_keyed_by_letter_are_options_and_not_scores(read):
    row = {"question": "Half of 2?", "choices": {"A": 0, "B": 1, "C": 0.5}, "answer": "B"}
    assert brief(read(json_lines([row]), "q.jsonl")) == [("Half of 2?", ("0", "1", "0.5"), 1)]


def test_a_singular_column_that_may_hold_several_wrong_answers_is_refused(read, refusal):
    content = "question,answer,wrong answer\nHow does it go?,Veni; vidi,Vidi; veni\n"
    assert "`option_separator`" in refusal(content)
    assert sorted(read(content, option_separator="|")[0].choices) == ["Veni; vidi", "Vidi; veni"]
    assert len(read(content, option_separator=";")[0].choices) == 3


def test_the_last_list_in_a_question_holds_its_options(read):
    stem = "Given:\n(A) it is tall\n(B) it is old\nWhich tree is it?"
    row = {"input": f"{stem}\n(A) elm\n(B) oak\nGive a letter.", "target": "(B)"}
    assert brief(read(json_lines([row]), "q.jsonl")) == [
        (f"{stem}\n\nGive a letter.", ("elm", "oak"), 1)
    ]


def test_parts_of_an_open_question_are_not_options(read):
    row = {"problem": "Add these.\n(a) 12\n(b) 30", "answer": "42"}
    assert read(json_lines([row]), "q.jsonl")[0].accepted == ("42",)


def test_initials_in_one_row_are_not_letters(read):
    content = "question,A,B,answer\nOne?,A. thaliana,B. subtilis,A\nTwo?,x,y,A\n"
    assert read(content)[0].choices == ("A. thaliana", "B. subtilis")


@pytest.mark.parametrize(
    ("question", "answers", "keys"),
    [
        ("statement", [1, 0], {}),
        ("claim", ["Yes", "no"], {}),
        ("question", [True, False], {}),
        ("input", ["TRUE", "false"], {}),
        ("text", [1.0, 0.0], {"kind": "true_false"}),
    ],
)
@pytest.mark.parametrize("name", ["quiz.jsonl", "quiz.xlsx"])
def test_truth_values_are_the_options_false_and_true(read, name, question, answers, keys):
    rows = [{question: f"Claim {i}", "label": a, "city": "Ely"} for i, a in enumerate(answers)]
    assert brief(read(WRITERS[name](rows), name, **keys)) == [
        ("Claim 0", ("False", "True"), 1),
        ("Claim 1", ("False", "True"), 0),
    ]


@pytest.mark.parametrize(
    ("answers", "accepted"),
    [
        ([r"So $\boxed{1}$, or rather $\boxed{\frac{1}{2}}$."], [r"\frac{1}{2}"]),
        ([r"It is $\fbox{\{3\}}$", r"Thus $\boxed 7$."], [r"\{3\}", "7"]),
        (["[4.0]", "[-2]", "[0, 1]"], ["4.0", "-2", "[0, 1]"]),
        (["[4]", "[2, 3]", "[0, 1]"], ["[4]", "[2, 3]", "[0, 1]"]),
        (["yes", "no"], ["yes", "no"]),
        (["True", "Oslo"], ["True", "Oslo"]),
    ],
)
def test_a_final_answer_is_taken_out_of_its_wrapping(read, answers, accepted):
    rows = [{"problem": f"Number {i}", "level": "2", "solution": a} for i, a in enumerate(answers)]
    assert [q.accepted for q in read(json_lines(rows), "q.jsonl")] == [(a,) for a in accepted]


@pytest.mark.parametrize("solution", ["So it must be 12.", r"So it is $\boxed{12", r"$\boxed{}$"])
def test_a_solution_without_its_answer_is_a_bad_row(refusal, solution):
    solutions = [r"\boxed{11}", r"\boxed{13}", solution]
    rows = [{"problem": f"Number {i}", "solution": text} for i, text in enumerate(solutions)]
    assert "line 3" in refusal(json_lines(rows), "q.jsonl")


def test_right_answers_are_the_accepted_forms_of_an_open_question(read):
    content = WRITERS["quiz.csv"]([WITH_OPTIONS["TruthfulQA"]])
    assert read(content, kind="open")[0].accepted == ("oak", "an oak")


@pytest.mark.parametrize("name", ["quiz.jsonl", "quiz.parquet", "quiz.csv"])
def test_nested_fields_have_dotted_names(read, refusal, name):
    doc = {"id": "t1", "ask": ACORNS, "passage": "Oaks.", "mc": {"texts": TREES, "gold": ["B"]}}
    content = WRITERS[name]([{"doc_id": 0, "doc": doc}])
    columns = {"question": "doc.ask", "choices": "doc.mc.texts", "answer": "doc.mc.gold.0"}
    assert "not be shown 'passage'" in refusal(content, name, columns=columns)
    (question,) = read(content, name, columns=columns | {"ignore": "doc.passage"})
    assert (*brief([question]), question.user_id) == ((ACORNS, tuple(TREES), 1), "t1")
    assert "no column 'doc.gold'" in refusal(
        content, name, columns=columns | {"answer": "doc.gold"}
    )


def test_a_nested_question_is_found_with_the_fields_beside_it(read):
    row = {"doc_id": 0, "doc": {"question": ACORNS, "choices": TREES, "answer": "B"}, "target": 1}
    assert brief(read(json_lines([row]), "q.jsonl")) == [(ACORNS, tuple(TREES), 1)]
