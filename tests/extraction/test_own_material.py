"""Given responses, the user's grades and grader, and few-shot examples."""

from dataclasses import replace

import plain
import pytest
import tiny

from roleprobe.extraction.extract import extract
from roleprobe.monitor.live.scoring import Monitor
from roleprobe.questions.question import Question
from roleprobe.study.compare import compare_roles

MODEL, TOKENIZER = tiny.make_model(), tiny.make_tokenizer()
OPEN = [Question(f"What is {n}?", accepted=(f"{n} apples",)) for n in ("one", "two", "six")]


def run(questions, prompts=None, **keys):
    return extract(
        MODEL, questions, layers=[2], tokenizer=TOKENIZER, prompts=tiny.untrained(prompts), **keys
    )


def column(activations, role, name):
    return activations.answers(role)[name].to_pylist()


def test_a_given_letter_is_read_in_place_of_the_models():
    question = tiny.items(1)[0].question
    found = run([replace(question, response=response) for response in ("A", "C", "")])
    rows = found.answers("generator").to_pylist()
    assert [(r["answer"], r["label"], r["status"]) for r in rows] == [
        ("A", 0, "answered"),
        ("C", 1, "answered"),
        ("", None, "no_answer"),
    ]
    assert column(found, "self_verifier", "candidate") == ["A", "C"]
    for row, vector in zip(rows, found.layer("own_answer", 2)[1], strict=False):
        assert TOKENIZER.decode(row["answer_token_ids"]).strip() == row["answer"]
        states = plain.forward(MODEL, row["token_ids"] + row["answer_token_ids"])[0]
        assert plain.relative_error(vector, states[2, -1]) < 1e-4
        share = row["probabilities"]["ABCD".index(row["answer"])] / row["valid_probability"]
        assert row["top_probability"] == pytest.approx(share)


def test_a_given_open_answer_is_read_with_the_models_confidence_in_it():
    found = run(
        [replace(OPEN[0], response="one apples."), replace(OPEN[1], response=" six apples")]
    )
    assert column(found, "generator", "label") == [0, 1]
    row = found.answers("own_answer").to_pylist()[0]
    before, answer = row["token_ids"], row["answer_token_ids"]
    assert TOKENIZER.decode(answer) == " one apples."
    odds = [plain.forward(MODEL, before + answer[:n])[1] for n in range(len(answer))]
    chances = [found[token] for found, token in zip(odds, answer, strict=True)]
    assert row["top_probability"] == pytest.approx(plain.np.prod(chances), rel=1e-2, abs=0)
    assert row["entropy"] == pytest.approx(max(-(p * plain.np.log(p)).sum() for p in odds), 1e-3)
    rows, vectors = found.layer("own_answer", 2)
    vector = vectors[rows["question_id"].to_pylist().index(row["question_id"])]
    assert plain.relative_error(vector, plain.forward(MODEL, before + answer[:-1])[0][2, -1]) < 1e-4


@pytest.mark.parametrize("choices", [(), ("x", "y")])
def test_the_users_grades_need_no_gold_answer(choices):
    asked = [Question(f"Q{n}?", choices, response="B", correct=n == 1) for n in range(3)]
    found = run(asked)
    for role in found.roles:
        assert column(found, role, "label") == [1, 0, 1]
        assert column(found, role, "candidate") == ["B"] * 3


def test_the_users_grade_overrules_the_gold_answer():
    asked = [Question("Which?", ("x", "y"), 0, response="A", correct=False)]
    found = run(asked, ladder=False)
    assert column(found, "generator", "label") == [1]
    assert column(found, "verifier", "label") == [0, 1]


def test_another_grader_regrades_from_the_cache_and_unclear_gets_no_label(tmp_path):
    asked = [replace(question, response=f"{n} figs") for n, question in enumerate(OPEN)]
    first = run(asked, cache=tmp_path, grader=lambda reply, accepted: False)
    assert column(first, "generator", "label") == [1, 1, 1]
    calls = []

    def grader(reply, accepted, question):
        calls.append((reply, accepted, question))
        return [True, None, False][int(reply[0])]

    second = run(asked, cache=tmp_path, grader=grader)
    assert second.record["prompts_run"] == 0
    assert sorted(calls) == [(q.response, q.accepted, q.text) for q in asked]
    for role in ("generator", "own_answer"):
        assert column(second, role, "label") == [0, None, 1]
        assert column(second, role, "status") == ["answered", "unclear", "answered"]
        assert len(second.rows(role)) == 2
    assert column(second, "self_verifier", "label") == [0, 1]


def test_every_role_sees_the_examples_before_the_question():
    [asked], example = tiny.items(1), Question("Is {{ it }} so?", ("no", "yes"), 1)
    found = run([asked.question], examples=[example])
    opening = f"user\nIs {{{{ it }}}} so?\nA. no\nB. yes\nAnswer: B\n\n{asked.question.text}"
    for role in found.roles:
        assert all(opening in prompt for prompt in column(found, role, "prompt"))
    [row] = found.answers("question_only").to_pylist()
    assert TOKENIZER.decode(row["token_ids"][: row["read_at"] + 1]).endswith(opening)
    placed = {"generator": {"template": "Like this: {{ examples }} {{ question }} {{ options }}"}}
    found = run([asked.question], examples=[example], prompts=placed, ladder=False)
    assert "user\nLike this: Is" in column(found, "generator", "prompt")[0]


@pytest.mark.slow
def test_a_monitor_reads_what_its_study_read(llama, tmp_path):
    *asked, example = (item.question for item in tiny.items(17))
    keys = {"cache": tmp_path, "examples": [example], "final_norm": True, "ladder": False}
    keys["prompts"] = tiny.untrained()
    found = extract(llama, [replace(q, response="A") for q in asked], layers=[4], **keys)
    results = compare_roles(found, {"folds": 3, "C": 1.0}, {"resamples": 20}, cores=1)
    results.save(tmp_path / "out")
    monitor = Monitor(tmp_path / "out/monitor", cache=tmp_path)
    assert all(scored.p_wrong is not None for scored in monitor.score(asked))
    # Another prompt, or the state before the norm, would have needed the weights.
    assert "model" not in vars(monitor._model.loader)
