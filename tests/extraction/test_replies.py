import plain
import pytest
import tiny
import torch

from roleprobe.engine.generation import Reply
from roleprobe.engine.requests import Write
from roleprobe.errors import UserError
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item


def test_both_spellings_of_a_letter_count(llama, tmp_path):
    model, tokenizer = tiny.make_model(), tiny.make_tokenizer()
    asked = tiny.items(8)
    for item, rows in zip(asked, tiny.session(llama, tmp_path, asked).rows(), strict=True):
        row = rows["generator"][0].columns
        odds = plain.forward(model, tokenizer.encode(row["prompt"], add_special_tokens=False))[1]
        mass = [odds[tokenizer.convert_tokens_to_ids([a, "Ġ" + a])].sum() for a in "ABCD"]
        assert row["probabilities"] == pytest.approx(mass, rel=1e-3)
        assert row["valid_probability"] == pytest.approx(sum(mass), rel=1e-3)
        assert row["greedy_token"] == tokenizer.decode([odds.argmax()])
        assert row["answer"] == "ABCD"[mass.index(max(mass))]
        assert row["label"] == (row["answer"] != item.gold)
        shown = [(r.columns["candidate"], r.columns["label"]) for r in rows["verifier"]]
        assert shown == [(item.gold, 0), (item.distractor, 1)]
        [own] = rows["self_verifier"]
        assert (own.columns["candidate"], own.columns["label"]) == (row["answer"], row["label"])


def test_a_second_copy_of_the_gold_option_is_right(llama, tmp_path):
    twins = [Item(Question("Which?", ("x", "x", "x", "x"), gold), "A") for gold in range(4)]
    rows = tiny.session(llama, tmp_path, twins).rows()
    assert [found["generator"][0].columns["label"] for found in rows] == [0] * 4


def test_a_model_that_opens_a_thinking_block_is_not_scored(tmp_path):
    tokenizer, model = tiny.make_tokenizer(), tiny.make_model("gpt2", tie_word_embeddings=False)
    tokenizer.add_tokens(["<think>", "</think>"])
    with torch.no_grad():
        model.transformer.ln_f.bias.fill_(1)
        model.lm_head.weight[tokenizer.convert_tokens_to_ids("<think>")] = 5
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    for asked in (tiny.items(2), tiny.open_items(2)):
        with pytest.raises(UserError, match=r"opens a thinking block.*reasoning_tokens"):
            tiny.every_row(tiny.session(tmp_path / "model", tmp_path, asked))


def test_a_long_prompt_is_reported_before_the_model_loads(llama, tmp_path, monkeypatch):
    monkeypatch.delattr(tiny.Loader, "model")
    long = Item(Question("why " * 600, ("a", "b"), 0, origin="quiz.csv, row 7"), "B")
    with pytest.raises(UserError, match=r"context of 512 tokens: quiz.csv, row 7"):
        tiny.session(llama, tmp_path, [*tiny.items(2), long])


def test_a_reply_that_is_cut_off_gets_no_label(llama, tmp_path):
    prompts = {"generator": {"reasoning_tokens": 2}}
    for rows in tiny.session(llama, tmp_path, tiny.items(3), prompts=prompts).rows():
        row = rows["generator"][0].columns
        assert (row["status"], row["label"]) == ("cut_off", None)
        assert (len(rows["verifier"]), rows["self_verifier"]) == (2, [])


def steered(proposals, thinking=False, budget=20):
    """Characters are the tokens here, and a full stop is the stop token."""

    def codes(text):
        return tuple(map(ord, text))

    def decode(tokens):
        return "".join(map(chr, tokens))

    write = Write((), budget, 4, codes("."), thinking, "<", ">", codes(">"), codes("=:"))
    reply, fed = Reply(write, decode), []
    for token in codes(proposals):
        if not reply.done:
            fed.append(reply.step(token, 0.5, 0.1, 1.0))
    written = reply.written
    assert reply.done
    assert decode(fed).startswith(decode(written.reasoning + written.cue + written.answer))
    return (*map(decode, (written.reasoning, written.cue, written.answer)), written.cut_off)


@pytest.mark.parametrize(
    ("proposals", "keys", "expected"),
    [
        ("ab.?12.", {}, ("ab", "=:", "12", False)),
        ("ab.?\n12\nmore", {}, ("ab", "=:", "\n12", False)),
        ("<ab>??12.", {}, ("<ab>", "=:", "12", False)),
        ("ab.??12.", {"thinking": True}, ("ab", ">=:", "12", False)),
        ("<abc??12.", {"budget": 3}, ("<ab", ">=:", "12", True)),
        ("ab.?1234.", {}, ("ab", "=:", "1234", False)),
        ("ab.?12345", {}, ("ab", "=:", "1234", True)),
    ],
)
def test_reasoning_is_closed_then_cued(proposals, keys, expected):
    assert steered(proposals, **keys) == expected
