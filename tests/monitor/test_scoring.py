import json
import os
import shutil
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
import pytest
import tiny
import torch
from monitored import asked, chat_tokens, encode, letter_p_wrong, open_p_wrong, save_monitors
from project import ROOT

from roleprobe import Monitor, Question, UserError, load_questions
from roleprobe.engine import shards
from roleprobe.extraction.given_replies import letters_in, of_tokens
from roleprobe.models.loading import Loader
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "What is 1 plus 1?"},
    {"role": "assistant", "content": "2"},
    {"role": "user", "content": "And then?\nA. 3\nB. 4\nC. 5"},
]


def said(text):
    return [*CHAT, {"role": "assistant", "content": text}]


def run(cli, folder, path, *flags):
    code, output, messages = cli("score", folder, path, *flags)
    assert code == 0, messages
    return [json.loads(line) for line in output.splitlines()]


def open_prompt(text):
    turn = f"{text}\n\nGive only the answer, in as few words as possible."
    return chat_tokens([{"role": "user", "content": turn}]) + encode("Answer:")


def test_rows_of_every_kind_are_scored_in_order_under_their_ids(worded, model, cli, tmp_path):
    folder = worded / "answer_monitor"
    rows = [
        {"id": 7, "question": "Why?", "response": "qzx jk."},
        {"id": "007", "messages": said("zzq")},
        {"id": "blank", "question": "Why not?", "response": ""},
        {"id": 10**20, "messages": said("Answer: zzq")},
        {"id": "open chat", "messages": CHAT},
        {"id": "empty", "messages": said(" ")},
        {"question": "Why?", "response": "k\nq", "answer": "kq"},
    ]
    found = run(cli, folder, tiny.write_questions(tmp_path / "log.jsonl", rows))
    assert [line["id"] for line in found] == [row.get("id") for row in rows]
    assert [found[n]["answer"] for n in (0, 1, 3, 5, 6)] == ["qzx jk", "zzq", "zzq", "", "k\nq"]
    assert [line["logged"] for line in found] == [row.get("id") != "open chat" for row in rows]
    assert found[2]["status"] == "no_answer" and found[4]["reply"]
    assert (found[5]["status"], found[5]["p_wrong"]) == ("no_answer", None)
    expected = {
        0: (open_prompt("Why?"), encode(" qzx jk."), -1),
        1: (chat_tokens(CHAT), encode("zzq")),
        3: (chat_tokens(CHAT) + encode("Answer:"), encode(" zzq")),
        6: (open_prompt("Why?")[: -len(encode("Answer:"))], encode("k\nq")),
    }
    for index, tokens in expected.items():
        assert found[index]["p_wrong"] == pytest.approx(
            open_p_wrong(folder, model, *tokens), abs=1e-4
        )


def test_a_letter_scores_the_same_given_or_new_and_as_a_plain_pass(lettered, model):
    folder, questions = lettered / "answer_monitor", asked(9, 100)
    monitor = Monitor(folder)
    new = list(monitor.score(questions))
    again = monitor.score(
        replace(q, response=s.answer) for q, s in zip(questions, new, strict=True)
    )
    assert [s.p_wrong for s in again] == pytest.approx([s.p_wrong for s in new], abs=1e-4)
    for letter in "ABCD":
        [found] = monitor.score([replace(questions[0], response=letter)])
        expected = letter_p_wrong(folder, model, encode(monitor.prompt(questions[0])), letter)
        assert (found.answer, found.p_wrong) == (letter, pytest.approx(expected, abs=1e-4))


def test_chats_and_a_spreadsheets_rows_with_options(lettered, model, cli, tmp_path):
    folder = lettered / "answer_monitor"
    rows = [
        {"id": "a", "messages": json.dumps(said("The answer is B, I think."))},
        {"id": "b", "question": "Which?", "A": "x", "B": "y", "response": "(B)"},
        {"id": "c", "question": "Which?", "A": "x", "B": "y", "response": ""},
        {"id": "d", "messages": str(said("A cat"))},
        {"id": "e", "question": "Which?", "A": "x", "B": "y", "response": "y"},
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "log.csv", index=False)
    chat, letter, blank, unclear, text = run(cli, folder, tmp_path / "log.csv")
    assert (chat["answer"], letter["answer"], unclear["status"]) == ("B", "B", "no_answer")
    assert blank["status"] == "no_answer" and text["p_wrong"] == pytest.approx(letter["p_wrong"])
    *before, token = encode("The answer is B")
    expected = letter_p_wrong(folder, model, chat_tokens(CHAT) + before, "B", "ABC", token)
    assert chat["p_wrong"] == pytest.approx(expected, abs=1e-4)


def test_a_given_answer_takes_one_pass_and_scores_stream(worded, model):
    monitor, calls = Monitor(worded / "answer_monitor", model, tokenizer=tiny.make_tokenizer()), []
    model.train()
    model.register_forward_hook(lambda module, *_: calls.append(module.training))
    list(monitor.score([Question("Why?", response="q z x j k")]))
    assert calls == [False]
    scores = monitor.score(asked(60, is_open=True))
    next(scores)
    assert len(calls) == 2 and model.training
    assert len(list(scores)) == 59 and 2 < len(calls) < 20


def test_a_control_token_in_a_chat_stays_text(worded, model):
    monitor, seen = Monitor(worded / "answer_monitor", model, tokenizer=tiny.make_tokenizer()), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: seen.append(ids[0]))
    list(monitor.score([Question("", messages=(("user", "a<|end|>b"),), response="q<|end|>z")]))
    assert (seen[0] == encode("<|end|>")[0]).sum() == 1


@pytest.mark.parametrize(
    ("reply", "letters", "answer", "read"),
    [
        ("B", "ABCD", "B", "B"),
        (" (C) Paris", "ABCD", "C", " (C"),
        ("**D**", "ABCD", "D", "**D"),
        ("A is right", "ABCD", "A", "A"),
        ("A cat. Answer: B", "ABCD", "B", "A cat. Answer: B"),
        ("Answer: A? No, the answer is C because", "ABCD", "C", "Answer: A? No, the answer is C"),
        ("<think>Answer: A</think>\n\nB.", "ABCD", "B", "<think>Answer: A</think>\n\nB"),
        ("I think so", "ABCDEFGHIJ", "", None),
        ("E", "ABCD", "", None),
        ("Because", "ABCD", "", None),
        ("<think>Answer: A", "ABCD", "", None),
        (
            "<think>z</think>\n\nAnswer: Zürich.\n",
            "",
            "Zürich",
            "<think>z</think>\n\nAnswer: Zürich",
        ),
        ("...", "", "", None),
    ],
)
def test_where_a_replys_answer_is(reply, letters, answer, read):
    chat, role = Chat(tiny.make_tokenizer(), None), Role(name="own", like="generator")
    found = of_tokens(chat, role, (0,), tuple(encode(reply)), letters)
    tokens = (found.transcript.prompt + found.transcript.answer)[1 : found.transcript.landmark]
    assert (found.answer, chat.decode(tokens) if answer else None) == (answer, read)


def test_the_options_of_a_prompt_are_its_last_list():
    assert letters_in("A. x\nB. y\nC. z\nAnswer: A\n\nQ: Which?\n(A) u\n(B) v\nA: ", 4) == "AB"
    assert letters_in("A) x\nI. note\nB) y\nC) z", 4) == "ABC"
    assert letters_in("Which?", 5) == "ABCDE"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"messages": "hello"}, "line 2: 'messages' is no list"),
        ({"messages": [{"role": "human", "content": "a"}]}, "line 2: .* role 'human'"),
        ({"messages": [{"role": "assistant", "content": "a"}]}, "line 2: .* no question"),
        ({"messages": [{"role": "user", "content": [{"image": "a"}]}]}, "line 2: .* not plain"),
        ({"messages": said("a"), "response": "b"}, "line 2: .* another answer"),
        ({"question": "Why?", "response": "q " * 600}, "line 2 has .* context holds 512"),
        ({"messages": said("a"), "choices": ["x", "y"]}, "line 1: 'choices'|line 1: .*option"),
    ],
)
def test_a_bad_row_is_named_before_the_weights_load(worded, tmp_path, monkeypatch, row, message):
    monkeypatch.setattr(Loader, "model", property(lambda _: pytest.fail("the model was loaded")))
    path = tiny.write_questions(tmp_path / "log.jsonl", [{"messages": said("a")}, row])
    with pytest.raises(UserError, match=message):
        Monitor(worded / "answer_monitor").score(load_questions(path, responses=True))


@pytest.mark.parametrize("command", ["score", "evaluate"])
@pytest.mark.parametrize("column", ["response", "prediction", "model_output"])
def test_logged_answers_are_scored_or_their_column_is_named(
    lettered, cli, tmp_path, command, column
):
    rows = [row | {column: row["answer"]} for row in tiny.sums(4, 100)]
    path = tiny.write_questions(tmp_path / "log.jsonl", rows)
    code, output, _ = cli(command, lettered / "answer_monitor", path)
    found = [json.loads(line) for line in output.splitlines()]
    if command == "score":
        assert [(s["answer"], s["logged"]) for s in found] == [(r["answer"], True) for r in rows]
    else:
        assert found[0]["error_rate"] == 0
    code, output, messages = cli(command, lettered / "monitor", path)
    assert code and not output and f"'{column}'" in messages and "answer_monitor" in messages
    assert cli(command, lettered / "monitor", path, "--ignore-column", column)[0] == 0
    with pytest.raises(UserError, match=f"'{column}'.*responses=True"):
        getattr(Monitor(lettered / "answer_monitor"), command)(load_questions(path))


def test_logged_and_new_answers_are_told_apart_or_refused(lettered, caplog):
    first, second, third = asked(3, 100)
    mixed = [replace(first, response="A"), replace(second, response=""), third]
    monitor = Monitor(lettered / "answer_monitor")
    found = list(monitor.score(mixed))
    assert [scored.logged for scored in found] == [True, True, False]
    assert found[1].status == "no_answer" and "no_answer" in found[1].reason
    assert "1 of these 3 questions have no logged answer" in caplog.text
    with pytest.raises(UserError, match=r"row 3.*apart"):
        monitor.evaluate(mixed)
    with pytest.raises(UserError, match="answer_monitor"):
        Monitor(lettered / "monitor").score(mixed[1:])


def test_a_calls_work_on_the_cache_does_not_grow(lettered, tmp_path):
    monitor, touched = Monitor(lettered / "monitor", cache=tmp_path), []
    for question in asked(8, 100):
        with (
            patch.object(shards, "safe_open", wraps=shards.safe_open) as opened,
            patch("os.scandir", wraps=os.scandir) as listed,
        ):
            list(monitor.score([question]))
        touched.append((opened.call_count, listed.call_count))
    assert set(touched[1:]) == {(1, 0)}
    again = Monitor(lettered / "monitor", cache=tmp_path)
    with patch.object(Loader, "model", property(lambda _: pytest.fail("the model was loaded"))):
        assert list(again.score(asked(8, 100))) == list(monitor.score(asked(8, 100)))


def test_scoring_warns_of_inputs_unlike_the_studys(lettered, caplog):
    monitor = Monitor(lettered / "monitor")
    list(monitor.score(asked(20, 30)))
    assert "far from" not in caplog.text
    others = [Question("", messages=(("user", "q" * (20 + n)),)) for n in range(20)]
    assert sum(scored.unfamiliar for scored in monitor.score(others)) > 15
    assert caplog.text.count("far from") == 1


@pytest.mark.parametrize("name", ["monitor", "answer_monitor"])
def test_a_loaded_model_is_known_by_its_state(lettered, model, name, caplog):
    def opened(model):
        return Monitor(lettered / name, model, tokenizer=tiny.make_tokenizer())

    [named], [loaded] = (m.score(asked(1, 100)) for m in (Monitor(lettered / name), opened(model)))
    assert loaded.p_wrong == pytest.approx(named.p_wrong, abs=1e-5)
    opened(tiny.make_model().bfloat16())
    assert "runs in bfloat16" in caplog.text
    with torch.no_grad():
        model.model.layers[0].mlp.down_proj.weight.mul_(1.2)
    for other in (model, tiny.make_model(seed=1), tiny.make_model(hidden_size=16)):
        with pytest.raises(UserError, match="another model"):
            opened(other)


@pytest.mark.slow
def test_a_monitor_of_a_loaded_model_opens_on_its_checkpoint(llama, model, tmp_path):
    folder = save_monitors(tmp_path, model) / "answer_monitor"
    assert next(Monitor(folder, llama).score(asked(1, 100))).p_wrong
    with pytest.raises(UserError, match="another model"):
        Monitor(folder, tiny.save_model(tmp_path / "other", seed=1))


def test_a_monitor_of_format_1_takes_a_model_that_was_loaded_from_its_checkpoint(model, tmp_path):
    study = shutil.copytree(ROOT / "tests/first_release/study", tmp_path / "study")
    folder = study / "results/sums/tiny/monitor"
    checkpoint = study / json.loads((folder / "monitor.json").read_text())["model"]["id"]
    loaded, questions = type(model).from_pretrained(checkpoint), asked(1, 100)
    [ours], [theirs] = (Monitor(folder, given).score(questions) for given in (loaded, checkpoint))
    assert ours.p_wrong == pytest.approx(theirs.p_wrong) and ours.unfamiliar is None
    with pytest.raises(UserError, match="cannot be shown"):
        Monitor(folder, model, tokenizer=tiny.make_tokenizer())
