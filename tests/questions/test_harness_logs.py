"""lm-evaluation-harness's logs, with no column keys."""

import pytest
from questions.quizzes import harness_line, json_lines

ACORNS = "Which tree has acorns?"
TREES = ["elm", "oak", "ash"]
ASH_IS_LIKELIEST = [["-3.5", "False"], ["-2.5", "False"], ["-0.5", "True"]]


def scored(doc, endings, target, prompt=ACORNS, acc=0.0):
    line = harness_line(0, {"question": ACORNS, **doc}, target, ASH_IS_LIKELIEST, acc=acc)
    requests = [{"arg_0": prompt, "arg_1": f" {ending}"} for ending in endings]
    return line | {"arguments": {f"gen_args_{i}": r for i, r in enumerate(requests)}}


TASKS = {
    "letters": scored({"choices": TREES, "answer": 1}, "ABC", 1),
    "numbers": scored({"choices": TREES, "answer": 1}, "123", 1),
    "letters in brackets": scored(
        {f"choice{i}": tree for i, tree in enumerate(TREES, 1)} | {"answer": "(B)"},
        ["(A)", "(B)", "(C)"],
        "(B)",
    ),
    "options apart": scored({"correct_answer": "oak", "distractors": ["ash", "elm"]}, TREES, 1),
    "the gold option's text": scored({"trees": "many"}, TREES, "oak"),
    "an older version": scored({}, TREES, 1) | {"arguments": [[ACORNS, f" {t}"] for t in TREES]},
    "closed book": scored({"context": "Oaks have acorns."}, TREES, 1),
}


@pytest.mark.parametrize("task", TASKS)
def test_scored_options_keep_their_order(read, task):
    (q,) = read(json_lines([TASKS[task]]), "samples.jsonl")
    assert (q.text, list(q.choices), q.answer) == (ACORNS, TREES, 1)
    assert (q.response, q.reply, q.correct) == ("C", None, False)


def test_scored_beginnings_are_the_question_s_own_options(read):
    doc = {"question": None, "sentence": "Ann beat Bo as _ ran.", "option1": "Ann", "option2": "Bo"}
    line = scored(doc | {"option3": "Cy", "answer": "3"}, ["ran."] * 3, "ran.", "Ann beat Bo as Bo")
    del line["doc"]["question"]
    (question,) = read(json_lines([line | {"acc": 1.0}]), "samples.jsonl")
    assert (question.text, question.answer, question.response) == (doc["sentence"], 2, "C")


def test_a_passage_that_the_model_saw_joins_the_question(read):
    line = scored({"passage": "Oaks do."}, TREES, 1, prompt=f"Oaks do.\nQuestion: {ACORNS}")
    assert read(json_lines([line]), "samples.jsonl")[0].text == f"Oaks do.\n\n{ACORNS}"


def test_a_grade_that_contradicts_the_choice_gives_no_label(read, caplog):
    (question,) = read(json_lines([scored({}, TREES, 1, acc=1.0)]), "samples.jsonl")
    assert (question.response, question.correct) == ("", None)
    assert "1 grade(s) disagree" in caplog.text


def test_a_first_line_without_its_question_is_a_bad_row(refusal):
    lines = [scored({"question": text}, TREES, 1) for text in (None, ACORNS)]
    assert "line 1: the question is empty" in refusal(json_lines(lines), "samples.jsonl")


def test_the_logged_answers_can_be_ignored(read, caplog):
    content = json_lines([TASKS["letters"]])
    (question,) = read(content, "samples.jsonl", columns={"ignore": "resps"})
    assert (question.answer, question.response, question.correct) == (1, None, None)
    assert not caplog.text


def test_several_filters_give_each_question_once(read, refusal, caplog):
    doc = {"question": "What is 6 times 7?", "answer": "Multiply.\n#### 42"}
    line = harness_line(0, doc, doc["answer"], [" I make it 42."])
    content = json_lines(
        line | {"filter": name, "filtered_resps": [found], "exact_match": float(found == "42")}
        for name, found in (("strict", "[invalid]"), ("flexible", "42"))
    )
    (q,) = read(content, "samples.jsonl")
    assert (q.accepted, q.response, q.correct) == (("42",), "I make it 42.", None)
    assert "repeats each question" in caplog.text
    graded = {"columns": {"correct": "exact_match"}}
    assert "Set `filter`" in refusal(content, "samples.jsonl", **graded)
    assert "strict, flexible" in refusal(content, "samples.jsonl", filter="loose")
    for name, correct in (("strict", False), ("flexible", True)):
        assert [q.correct for q in read(content, "samples.jsonl", filter=name, **graded)] == [
            correct
        ]
