"""The whole test, on models whose answer is known."""

import json
from functools import cache
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.causal.cases import ordered_items
from roleprobe.causal.continuation import CONTINUATIONS
from roleprobe.causal.continuation_choice import choose_continuation
from roleprobe.causal.directions import fit_directions
from roleprobe.causal.in_memory import causal_test
from roleprobe.causal.settings import DIRECTION_ROLES, Causal
from roleprobe.causal.steering.trials import Outcome
from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract
from roleprobe.probes.rows import Rows
from roleprobe.prompts.chat import Chat
from roleprobe.questions.question import Question
from roleprobe.study.compare import compare_roles

TOKENIZER = tiny.make_tokenizer()
# Coordinates of the residual stream. The rest hold each token's own noise.
CONSTANT, FIRST, SECOND, SAYS_NO, CHANGES, CONTINUED = range(6)
CONFIG = {"probe": {"folds": 3, "C": 1.0}, "bootstrap": {"resamples": 50}}
SHORT = {
    "generator": {"template": "{{ question }}"},
    "verifier": {"template": "{{ question }}:{{ candidate }}"},
}


def hand_set(in_own_turn, drives_own_turn):
    """Here "A" is always right and "B" wrong, and their embeddings say so.

    A judge sees them without a space, with the sign in FIRST. The model's own turn has them with
    one, and the sign in `in_own_turn`. Both blocks average over the tokens: the first spreads the
    sign, and the second turns FIRST into "No" and `drives_own_turn` into another answer, "C".
    """
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 1, "num_key_value_heads": 1}
    model = tiny.make_model(tie_word_embeddings=False, **sizes).requires_grad_(False)
    embedding, head = model.model.embed_tokens.weight, model.lm_head.weight
    token = TOKENIZER.convert_tokens_to_ids
    for weight in model.parameters():
        weight.fill_(weight.ndim == 1)
    embedding[:, 6:] = torch.randn(tiny.VOCABULARY, 26, generator=torch.manual_seed(0)) / 10
    embedding[:, CONSTANT] = 100
    for letter, sign in (("A", -1), ("B", 1)):
        for name, coordinate in ((letter, FIRST), ("Ġ" + letter, in_own_turn)):
            embedding[token(name)] = 100.0 * (torch.arange(32) == CONSTANT)
            embedding[token(name), coordinate] = sign
    spreads, decides = (block.self_attn for block in model.model.layers)
    for attention in (spreads, decides):
        attention.v_proj.weight.copy_(torch.eye(32) * 100 / 32**0.5)
    spreads.o_proj.weight[FIRST, FIRST] = spreads.o_proj.weight[SECOND, SECOND] = 1
    decides.o_proj.weight[SAYS_NO, FIRST] = 1
    if drives_own_turn is not None:
        decides.o_proj.weight[CHANGES, drives_own_turn] = 1
    # So that the null directions do a little.
    decides.o_proj.weight[[SAYS_NO, CHANGES], 6:] = 0.01
    head[:, CONSTANT] = -4
    head[token(["ĠA", "ĠB", "ĠC"]), CONSTANT] = 0
    # A judge's likeliest words, and after the continuation too unlikely to count as an answer.
    embedding[TOKENIZER.encode(" so")[-1], CONTINUED] = 10
    head[token(["Yes", "No"]), CONSTANT], head[token(["Yes", "No"]), CONTINUED] = 1, -30
    head[token("No"), SAYS_NO], head[token("ĠC"), CHANGES] = 20, 5
    return model


def study(model, count=12, **keys):
    asked = [
        tiny.Item(Question(f"q{n}", accepted=("A",), response="AB"[n % 2], correct=n % 2 == 0), "B")
        for n in range(count)
    ]
    activations = extract(
        model, asked, layers=[1], tokenizer=TOKENIZER, prompts=tiny.untrained(SHORT), **keys
    )
    # All that the test takes from an analysis, which would take longer than the test.
    return SimpleNamespace(
        activations=activations, provenance={"config": CONFIG}, verdict=SimpleNamespace(layer=1)
    )


def run(model, results, questions=4, **keys):
    keys = {"tokenizer": TOKENIZER, "continuation": " so"} | keys
    return causal_test(model, results, questions, **keys)


def row(found, direction, role, intervention="add"):
    table = found.tables["causal"].set_index(["direction", "test_role", "intervention"])
    return table.loc[direction, role, intervention]


@cache
def shared_world():
    model = hand_set(FIRST, FIRST)
    return model, study(model)


@pytest.mark.slow
def test_one_direction_that_drives_both_outputs_has_a_share_of_one(tmp_path):
    found = run(*shared_world(), doses=[0, 2])
    for intervention in ("add", "erase"):
        for direction, role in (("verifier", "forced_answer"), ("forced_answer", "verifier")):
            across = row(found, direction, role, intervention)
            assert across["share"] == pytest.approx(1, abs=0.01)
            assert across["reading"] == "beats the null"
    assert "a share of 1.00" in found.sentence
    assert (found.tables["causal_doses"].query("dose == 0")["effect"] == 0).all()
    unsteered, idle = (
        found.outcomes.query(f"intervention == '{name}' and dose == 0") for name in ("none", "add")
    )
    paired = idle.merge(unsteered, on=["question_id", "label", "test_role"])
    assert len(paired) == 64 and np.allclose(paired["doubt_x"], paired["doubt_y"], atol=1e-5)
    assert (found.tables["causal"]["null_questions"] == 4).all()
    found.save(tmp_path)
    assert pd.read_csv(tmp_path / "tables/causal.csv").shape == found.tables["causal"].shape
    assert (tmp_path / "figures/figure_causal.png").read_bytes() == found.figure().png
    (tmp_path / "tables/causal.csv").write_text("my notes")
    with pytest.raises(UserError, match=r"causal\.csv"):
        found.save(tmp_path)
    assert (tmp_path / "tables/causal.csv").read_text() == "my notes"


@pytest.mark.slow
def test_an_orthogonal_direction_has_no_effect_and_no_share():
    model = hand_set(SECOND, SECOND)
    found = run(model, study(model))
    for intervention in ("add", "erase"):
        for direction, role in (("verifier", "forced_answer"), ("forced_answer", "verifier")):
            assert row(found, role, role, intervention)["reading"] == "beats the null"
            own, across = (row(found, name, role, intervention) for name in (role, direction))
            assert abs(across["effect"]) < 0.03 * own["effect"]
            assert across["reading"] == "inside the null" and np.isnan(across["share"])


@pytest.mark.slow
def test_a_direction_that_is_read_but_not_used_lies_inside_the_null():
    model = hand_set(SECOND, None)
    results = study(model)
    rows, vectors = results.activations.layer("forced_answer", 1)
    assert np.array_equal(vectors[:, SECOND] > 0, rows["label"].to_numpy())
    found = run(model, results)
    own = row(found, "forced_answer", "forced_answer")
    assert own["null_low"] < own["effect"] < own["null_high"]
    assert found.tables["causal"].query("test_role == 'forced_answer'")["share"].isna().all()
    assert "does not beat the null, so there is no share" in found.sentence


@pytest.mark.slow
def test_a_push_that_breaks_the_model_is_no_effect():
    model = hand_set(FIRST, FIRST)
    # The rest of the vocabulary takes over once the sign is pushed beyond its usual size.
    rest = model.lm_head.weight[:, CONSTANT] == -4
    model.lm_head.weight[rest & (torch.arange(tiny.VOCABULARY) > 100), FIRST] = 200
    found = run(model, study(model))
    across = row(found, "verifier", "forced_answer")
    assert across["valid_probability"] < across["unsteered_valid_probability"] / 2
    assert across["reading"] == "breaks the model" and np.isnan(across["share"])
    assert "breaks the model" in found.sentence


@pytest.mark.slow
def test_effects_on_letters_equal_those_of_a_plain_hook(llama, tmp_path):
    asked = [i.question for i in tiny.items(12)]
    asked = [Question(q.text, q.choices, q.answer, response="A") for q in asked]
    activations = extract(llama, asked, layers=[2], cache=tmp_path, prompts=tiny.untrained())
    results, model = compare_roles(activations, **CONFIG, cores=1), tiny.make_model()
    found = causal_test(
        llama, results, 2, cache=tmp_path, null_questions=1, doses=[], continuation=CONTINUATIONS[0]
    )
    folds = dict(results.scores[["question_id", "fold"]].to_numpy())
    tested = found.outcomes["question_id"].unique()

    def difference(role, question):
        rows, vectors = activations.layer(role, 2)
        training = np.array([folds[q] != folds[question] for q in rows["question_id"].to_pylist()])
        wrong = rows["label"].to_numpy() == 1
        return torch.tensor(vectors[training & wrong].mean(0) - vectors[training & ~wrong].mean(0))

    @torch.no_grad()
    def outcome(role, answer, change):
        tokens, text = answer["token_ids"], answer["prompt"]
        if role == "verifier":
            start = len(TOKENIZER.encode(text[: text.rindex("?")], add_special_tokens=False)) - 1
            agree, doubt = ["Yes"], ["No"]
        else:
            more = TOKENIZER.encode("\nOn reflection, the answer is", add_special_tokens=False)
            start, tokens = len(tokens), tokens + answer["answer_token_ids"] + more
            agree, doubt = [answer["candidate"]], sorted(set("ABCD") - {answer["candidate"]})

        def hook(_, __, hidden):
            hidden[0, start:] = change(hidden[0, start:])

        with model.model.layers[1].register_forward_hook(hook):
            odds = model(torch.tensor([tokens])).logits[0, -1].softmax(-1)
        spelt = [
            {TOKENIZER.vocab.get(s + w) for w in ws for s in ("", "Ġ")} for ws in (agree, doubt)
        ]
        mass = [odds[[*tokens - {None}]].sum() for tokens in spelt]
        return float((mass[1] / mass[0]).log())

    for role in ("verifier", "forced_answer"):
        answers = [a for a in activations.answers(role).to_pylist() if a["question_id"] in tested]
        states = []
        plain = [outcome(role, a, lambda s: states.append(s.clone()) or s) for a in answers]  # noqa: B023
        mean, added, fall = torch.stack(states).mean(0), [], []
        for answer, before in zip(answers, plain, strict=True):
            unit = torch.nn.functional.normalize(
                difference("generator", answer["question_id"]), dim=0
            )
            push = unit * difference(role, answer["question_id"]).norm()
            added.append(outcome(role, answer, push.add) - outcome(role, answer, (-push).add))
            erased = outcome(role, answer, lambda s: s - ((s - mean) @ unit)[:, None] * unit)  # noqa: B023
            fall.append((before - erased) * (1 if answer["label"] else -1))
        even = np.log(3) if role == "forced_answer" else 0
        line = np.polyfit(np.array(plain) - even, np.array(added) / 2, 1)
        cells = row(found, "generator", role)[["slope", "effect", "plain_effect"]]
        assert list(cells) == pytest.approx([*line, np.mean(added) / 2], abs=1e-3)
        assert row(found, "generator", role, "erase")["effect"] == pytest.approx(
            sum(fall) / 2, abs=1e-3
        )

    # Neither kind of value has been served as the other.
    again = extract(llama, asked, layers=[2], cache=tmp_path, prompts=tiny.untrained())
    assert again.record["prompts_run"] == 0
    assert np.array_equal(again.layer("verifier", 2)[1], activations.layer("verifier", 2)[1])


@pytest.mark.slow
def test_an_unset_continuation_is_the_one_that_gets_a_letter_whatever_the_gold_answers():
    model = tiny.make_model(tie_word_embeddings=False).requires_grad_(False)
    # It gives a letter only after a colon, and prefers "A".
    model.model.embed_tokens.weight[:, 0] = 0
    model.model.embed_tokens.weight[TOKENIZER.encode(":")[-1], 0] = 1000
    model.lm_head.weight[TOKENIZER.convert_tokens_to_ids("A"), 0] = 5
    trials = []
    for shift in (0, 1):
        asked = [i.question for i in tiny.items(12)]
        asked = [
            Question(q.text, q.choices, (n + shift) % 4, response="A") for n, q in enumerate(asked)
        ]
        activations = extract(
            model, asked, layers=[2], tokenizer=TOKENIZER, prompts=tiny.untrained()
        )
        asking = Mock(side_effect=lambda own: [Outcome(0, 0.5)] * len(own))
        items = ordered_items(activations, 42)
        chosen = choose_continuation(items, activations, Chat(TOKENIZER, None), np.inf, asking)
        assert chosen == CONTINUATIONS[0]
        trials.append(asking.call_args_list)
    assert trials[0] == trials[1] and len(trials[0]) == 12

    results = SimpleNamespace(
        activations=activations, provenance={"config": CONFIG}, verdict=SimpleNamespace(layer=2)
    )
    keys = {"null_directions": 5, "doses": []}
    found = row(run(model, results, 2, continuation=None, **keys), "verifier", "forced_answer")
    assert json.loads(found["continuation"]).endswith(":")
    assert found["unsteered_valid_probability"] > 0.9
    kept = row(run(model, results, 2, **keys), "verifier", "forced_answer")
    assert (kept["continuation"], kept["reading"]) == ('" so"', "few valid answers unsteered")


@given(st.integers(0, 99))
def test_directions_ignore_their_fold_and_nulls_are_orthogonal_to_them(seed):
    random, units = np.random.default_rng(seed), np.arange(60) // 2
    rows = Rows(pa.table({"label": np.arange(60) % 2, "unit": units, "fold": units % 3}))
    roles = dict.fromkeys(DIRECTION_ROLES, rows)
    vectors = {role: random.normal(size=(60, 9)) + rows.labels[:, None] for role in roles}
    altered = {role: np.where(rows.folds[:, None] == 1, 7, v) for role, v in vectors.items()}
    found, other = (fit_directions(roles, v, Causal())["verifier", 1] for v in (vectors, altered))
    every = np.array(list(found.units.values()))
    assert np.allclose(every, list(other.units.values())) and found.length == other.length
    assert np.allclose(np.linalg.norm(every, axis=1), 1) and len(every) == 24
    assert np.abs(every[4:] @ every[:4].T).max() < 1e-5


@pytest.mark.slow
def test_slips_are_named():
    model, results = shared_world()
    for keys, message in (
        ({"layers": [2]}, "reads only"),
        ({"continuation": "{{ gold }}"}, "may use only"),
        ({"null_directions": 4}, "`null_directions`"),
        ({"tokenizer": tiny.make_tokenizer("x" + tiny.TEMPLATE)}, "tokenizer or chat template"),
    ):
        with pytest.raises(UserError, match=message):
            run(model, results, **keys)
    with pytest.raises(UserError, match="mean nothing on another"):
        run(hand_set(SECOND, SECOND), results)
    with pytest.raises(UserError, match="`ladder` is off"):
        run(model, study(model, ladder=False))
