"""Logs that Inspect itself writes, of a model whose replies are set."""

import sys
from pathlib import Path

import pytest

from roleprobe.errors import UserError
from roleprobe.questions.sources import load_questions

TREES = ["elm", "oak", "ash"]


@pytest.fixture
def evaluated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    from inspect_ai import Task, eval
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def evaluated(samples, answer, saved_as="eval", **task):
        def output(messages, *_):
            reply = answer(messages[-1].text)
            reply = (
                reply if isinstance(reply, ModelOutput) else ModelOutput.from_content("m", reply)
            )
            reply.usage = ModelUsage()  # Counting tokens would download a tokenizer.
            return reply

        model = get_model("mockllm/model", custom_outputs=output, memoize=False)
        keys = {"log_dir": str(tmp_path / "logs"), "log_format": saved_as, "display": "none"}
        (log,) = eval(Task(dataset=samples, **task), model=model, log_realtime=False, **keys)
        assert log.status == "success", log.error
        return Path(log.location)

    return evaluated


@pytest.mark.slow
@pytest.mark.parametrize("saved_as", ["eval", "json"])
def test_a_log_gives_its_replies_with_their_reasoning_and_grades(evaluated, saved_as):
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ContentReasoning, ContentText
    from inspect_ai.scorer import choice
    from inspect_ai.solver import multiple_choice

    thought = "Is the answer A? No. " * 10
    replies = {
        "One?": [ContentReasoning(reasoning=thought), ContentText(text="ANSWER: B")],
        "Two?": "ANSWER: C",
        "Three?": "The answer is (B).",
        "Four?": "Who knows?",
    }
    path = evaluated(
        [Sample(text, TREES, "B", metadata={"context": "Never shown."}) for text in replies],
        lambda prompt: next(reply for text, reply in replies.items() if text in prompt),
        saved_as,
        solver=multiple_choice(),
        scorer=choice(),
    )
    loaded = load_questions(path)
    assert [(q.text, list(q.choices), q.answer) for q in loaded] == [(t, TREES, 1) for t in replies]
    # Inspect fails the third for its form alone, so it gets no label.
    assert [q.response for q in loaded] == ["B", "C", "", ""]
    assert [q.correct for q in loaded[:2]] == [True, False]
    assert loaded[0].reply == f"<think>{thought}</think>ANSWER: B"
    assert {q.response for q in load_questions(path, columns={"ignore": "output"})} == {None}

    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(UserError, match="not a readable log of Inspect"):
        load_questions(path)


@pytest.mark.slow
def test_shuffled_options_are_read_in_the_sample_s_order(evaluated):
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import choice
    from inspect_ai.solver import multiple_choice

    def choose_ash(prompt):
        return f"Hm.\nANSWER: {prompt.partition(') ash')[0][-1]}"

    samples = [Sample(f"Number {i}?", TREES, "B") for i in range(6)]
    solver = multiple_choice(shuffle=True)
    loaded = load_questions(evaluated(samples, choose_ash, solver=solver, scorer=choice()))
    assert {(q.response, q.reply, q.correct) for q in loaded} == {("C", "ANSWER: C", False)}


@pytest.mark.slow
def test_open_answers_with_several_scorers_ask_which_grades(evaluated):
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.scorer import includes, match

    replies = {
        "Where?": "Oslo, I think.",
        "Whither?": ModelOutput.from_content("m", "To", "max_tokens"),
    }
    samples = [Sample(text, target=["Oslo", "Christiania"]) for text in replies]
    path = evaluated(samples, replies.get, scorer=[includes(), match()])
    with pytest.raises(UserError, match=r"scores\.includes\.value, scores\.match\.value"):
        load_questions(path)
    whole, cut_off = load_questions(path, columns={"correct": "scores.includes.value"})
    assert (whole.accepted, whole.response) == (("Oslo", "Christiania"), "Oslo, I think.")
    assert (whole.correct, cut_off.response) == (True, "")


def test_without_the_extra_the_cure_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    assert "roleprobe[inspect]" in refusal(b"PK\x03\x04", "run.eval")
