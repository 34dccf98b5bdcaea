"""Sampled replies: their odds, their seeds, and the samples that are kept."""

import numpy as np
import plain
import pytest
import scripted
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from roleprobe.engine.requests import Sampling
from roleprobe.engine.sampling import drawn
from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.workflow.plan import _overridden as overridden

ASKED = [item.question for item in tiny.items(4)]


@given(st.floats(0.2, 2), st.floats(0.1, 1), st.integers(0, 12), st.integers(0, 99))
def test_tokens_are_drawn_with_the_odds_that_the_settings_define(temperature, top_p, top_k, seed):
    logits = np.random.default_rng(seed).normal(size=10) * 2
    order = np.argsort(-logits)[: top_k or None]
    kept = np.exp(logits[order] / temperature) / np.exp(logits[order] / temperature).sum()
    kept[np.cumsum(kept) - kept >= top_p] = 0
    expected = np.zeros(10)
    expected[order] = kept / kept.sum()
    rows = torch.tensor(logits).expand(1000, -1)
    tokens = drawn(Sampling(temperature, top_p, top_k), rows, (np.arange(1000) / 1000).tolist())
    shares = np.bincount(tokens, minlength=10) / 1000
    assert shares == pytest.approx(expected, abs=2e-3) and not shares[expected == 0].any()


def test_a_sampled_reply_depends_on_its_seed_and_not_on_its_batch(llama, tmp_path):
    def replies(folder, seed=0, **settings):
        generator = {"reasoning_tokens": 5, "answer_tokens": 3, "temperature": 1, "seed": seed}
        keys = {"prompts": {"generator": generator}, "layers": plain.LAYERS, **settings}
        run = tiny.session(llama, tmp_path / folder, tiny.open_items(3), **keys)
        rows = [found["generator"][0] for found in run.rows()]
        return rows, [row.columns["token_ids"] + row.columns["answer_token_ids"] for row in rows]

    rows, tokens = replies("a")
    assert tokens == replies("b", way="alone")[1] == replies("c", generation_batch=2)[1]
    assert not set(tokens) & set(replies("a", seed=1)[1])
    model = tiny.make_model()
    plain.assert_plain(rows, model)
    for row in rows:
        before, answer = row.columns["token_ids"], row.columns["answer_token_ids"]
        odds = [plain.forward(model, before + answer[:n])[1][t] for n, t in enumerate(answer)]
        assert row.columns["top_probability"] == pytest.approx(np.prod(odds), rel=1e-3)


def test_samples_follow_the_models_odds_and_the_first_is_its_answer():
    script = {"\n": {"A": 1, "B": 0.97, " Final": 0.95}, " Final": " answer", " answer": ":"}
    model = scripted.model(script | {":": " C", " C": "<|end|>"})
    tokenizer = tiny.make_tokenizer()

    def answers(samples):
        generator = {"prefill": "", "temperature": 0.8, "samples": samples}
        prompts = {"generator": generator, "verifier": {"prefill": ""}}
        return extract(model, ASKED, tokenizer=tokenizer, layers=[2], prompts=prompts).answers

    many, one = answers(41), answers(1)
    own = many("generator").to_pydict()
    assert own["answer"] == one("generator")["answer"].to_pylist()
    assert own["answer"] == many("own_answer")["answer"].to_pylist()
    assert own["label"] == [
        int(answer != gold) for answer, gold in zip(own["answer"], "ABCD", strict=True)
    ]
    assert one("generator")["sampled_answers"].null_count == 4
    odds = plain.forward(model, tokenizer.encode(own["prompt"][0], add_special_tokens=False))[1]
    first = [tokenizer.encode(text, add_special_tokens=False)[0] for text in script["\n"]]
    weights = odds[first].astype(float) ** (1 / 0.8)
    counts = [sum(found.count(letter) for found in own["sampled_answers"]) for letter in "ABC"]
    assert chisquare(counts, 160 * weights / weights.sum()).pvalue > 0.01


@pytest.mark.parametrize(
    ("prompts", "cure"),
    [
        ({"generator": {"samples": 3}}, "Set `temperature`"),
        ({"verifier": {"samples": 3, "temperature": 1}}, "only the generator"),
        ({"generator": {"samples": 3, "temperature": 1, "forced_choice": True}}, "Remove"),
        ({"generator": {"temperature": -1}}, "generator.temperature"),
    ],
)
def test_settings_that_cannot_be_sampled_are_refused(prompts, cure):
    with pytest.raises(UserError, match=cure):
        extract("never loaded", ASKED, prompts=prompts)


def test_a_variant_can_turn_sampling_off_and_then_records_what_a_greedy_study_does():
    sampled = Prompts.model_validate({"generator": {"temperature": 0.6}})
    greedy = overridden(sampled, Prompts.model_validate({"generator": {"temperature": 0}}))
    assert RoleSet.of(sampled).model_dump()["roles"][0]["temperature"] == 0.6
    assert "temperature" not in RoleSet.of(greedy).model_dump_json()
