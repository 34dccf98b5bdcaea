"""The choice of a way: the proof on a miniature, the check on the weights, and what is said."""

import copy
import logging
import math
import re
from dataclasses import replace
from types import SimpleNamespace

import plain
import pytest
import tiny
import torch
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from roleprobe.engine.batching import prefix_cache, proof, tiles, tree
from roleprobe.engine.batching.choice import choose_way
from roleprobe.engine.batching.proof import Proof, reading, writing
from roleprobe.engine.batching.way import Way
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.extraction.extract import extract
from roleprobe.questions.question import Question

QUESTIONS = [item.question for item in tiny.items(2)]
OPEN = [Question(f"What is {n}?", accepted=(str(n),)) for n in (1, 12345, 678)]
SAMPLE = proof.made_up_reads()[1:3]
FAR = {"sliding_window": 4096}


@pytest.fixture
def afresh(monkeypatch):
    monkeypatch.setattr(proof, "_FOUND", {})


def fault(name, way, trial=reading, **changes):
    """In 16 bits, as the proof must not depend on the model's type."""
    return Proof(HookedModel(tiny.make_model(name, **changes).bfloat16(), [1])).fault(trial, way)


def chosen(model, wanted="auto", cache=None):
    hooked = HookedModel(model, [1, 4])
    return choose_way(hooked, Proof(hooked, cache), wanted, SAMPLE)


def extracted(model, questions=QUESTIONS, **keys):
    keys = {"prompts": tiny.untrained(), "ladder": False, "layers": [2]} | keys
    return extract(model, questions, tokenizer=tiny.make_tokenizer(), **keys)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((name, FAR) for name in ("mistral", "gemma2", "gemma3", "phi3_window")),
        *((name, {}) for name in ("mpt", "lfm2", "qwen3_next", "bloom", "mamba")),
    ],
)
def test_a_mask_of_ancestors_alone_is_disproved(name, changes, afresh, monkeypatch):
    monkeypatch.setattr(tree, "visible_by_kind", lambda _: {"full_attention": None})
    found = fault(name, "tree", **changes)
    assert found.is_shown and (not changes or "is wrong by" in found.reason)


def test_mambas_copied_cache_is_disproved():
    assert "is wrong by" in fault("mamba", "prefix_cache").reason


@pytest.mark.parametrize("way", ["tree", "prefix_cache", "padded"])
def test_sharing_across_longropes_limit_is_disproved(way, afresh, monkeypatch):
    monkeypatch.setattr(proof, "shareable_length", lambda _: math.inf)
    rope = tiny.LONG_ROPE | {"original_max_position_embeddings": 256}
    found = fault("phi3_longrope", way, rope_parameters=rope, original_max_position_embeddings=256)
    assert "is wrong by" in found.reason


@pytest.mark.parametrize("kind", [torch.bool, torch.float32])
def test_a_mask_that_is_not_additive_is_disproved(kind, afresh, monkeypatch):
    call = HookedModel.call

    def with_ones(hooked, **inputs):
        if "attention_mask" in inputs:
            inputs["attention_mask"] = (inputs["attention_mask"] == 0).to(kind)
        return call(hooked, **inputs)

    assert not fault("llama", "tree", attn_implementation="eager")
    proof._FOUND.clear()
    monkeypatch.setattr(HookedModel, "call", with_ones)
    assert "is wrong by" in fault("llama", "tree", attn_implementation="eager").reason


def test_the_miniature_is_tiled_as_on_the_models_device(afresh, monkeypatch):
    gathered = tiles._gathered
    monkeypatch.setattr(tiles, "_gathered", lambda row, tokens: gathered(row, tokens.flip(0)))
    assert not fault("llama", "tree")
    monkeypatch.setattr("roleprobe.engine.hooked_model.CARDS", {"cpu"})
    assert "is wrong by" in fault("llama", "tree").reason


def test_a_cache_that_is_not_copied_is_disproved(afresh, monkeypatch):
    monkeypatch.setattr(prefix_cache, "copy", SimpleNamespace(deepcopy=lambda cache: cache))
    assert fault("llama", "prefix_cache").is_shown


def test_replies_whose_padding_is_seen_are_written_one_at_a_time(afresh, monkeypatch, caplog):
    mask = HookedModel.left_mask
    monkeypatch.setattr(HookedModel, "left_mask", lambda *given: torch.ones_like(mask(*given)))
    assert "is wrong by" in fault("llama", "tree", writing).reason
    model = tiny.make_model()
    found, alone = (extracted(model, OPEN, way=way) for way in ("auto", "alone"))
    assert found.record["way"] == "tree" and "Replies are written one at a time" in caplog.text
    assert found.answers("generator")["reply"].equals(alone.answers("generator")["reply"])


def test_an_answer_is_kept_for_its_config_and_version(afresh, monkeypatch, tmp_path):
    built, build = [], proof.miniature
    monkeypatch.setattr(proof, "miniature", lambda *given: built.append(1) or build(*given))

    def builds(**changes):
        built.clear()
        proof._FOUND.clear()
        assert chosen(tiny.make_model(**changes), cache=tmp_path).way == "tree"
        return len(built)

    assert [builds(), builds(seed=1), builds(num_key_value_heads=4)] == [1, 0, 1]
    for path in (tmp_path / proof.FOLDER).iterdir():
        path.write_text("null")
    assert [builds(), builds()] == [1, 0]
    monkeypatch.setattr(proof.transformers, "__version__", "9")
    assert builds() == 1


def test_the_proof_leaves_the_callers_settings_alone(afresh):
    model = tiny.make_model("mamba")
    config, state = copy.deepcopy(model.config), torch.get_rng_state()
    with torch.autocast("cpu"):
        assert not Proof(HookedModel(model, [1])).fault(reading, "padded")
    assert model.config == config and torch.equal(torch.get_rng_state(), state)


def test_without_a_miniature_only_the_user_can_order_a_fast_way(caplog):
    class Own(type(tiny.make_model())):
        def __init__(self, config, secret):
            super().__init__(config)

    model = Own(tiny.make_model().config, 1).eval()
    way, why = chosen(model)
    assert way == "alone" and "no miniature could be made" in why and why in caplog.text
    assert chosen(model, "tree").way == "tree" and "can go unseen" in caplog.text


def test_a_slower_way_is_said_with_its_reason_and_cost(caplog):
    record = extracted(tiny.make_model("mamba")).record
    assert record["way"] == "padded" and "Not `prefix_cache`" in record["why_slow"]
    assert float(re.search(r"runs (\S+) times the tokens", record["why_slow"])[1]) > 1.5
    [said] = [entry for entry in caplog.records if record["why_slow"] in entry.message]
    assert said.levelno == logging.WARNING
    assert extracted(tiny.make_model()).record["why_slow"] is None


@pytest.mark.parametrize(
    ("weights", "error", "way"), [(0.02, 0.04, "prefix_cache"), (1, 0.08, "tree")]
)
def test_an_error_is_judged_by_the_models_own_rounding(weights, error, way, monkeypatch):
    model = tiny.make_model(initializer_range=float(weights)).bfloat16()
    assert chosen(model).way == "tree"

    def off(self, batch):
        return [replace(found, stored=found.states * (1 + error)) for found in Way.run(self, batch)]

    monkeypatch.setattr(tree.Tree, "run", off)
    found = chosen(model)
    assert found.way == way
    assert way == "tree" or "on the model itself it differs by 0.04" in found.why_slow


def flash_attention(_, query, key, value, mask, scaling, **__):
    """Like the real kernel, it is causal by itself and knows only a mask of padding."""
    assert mask is None or mask.ndim == 2, "a fault on a GPU, which no later call survives"
    queries, keys = query.shape[2], key.shape[2]
    seen = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
    seen = seen if mask is None else seen & mask.bool()[:, None, None]
    attend = torch.nn.functional.scaled_dot_product_attention
    return attend(query, key, value, seen, scale=scaling, enable_gqa=True).transpose(1, 2), None


def test_a_model_with_flash_attention_shares_prefixes_and_stays_as_it_is(monkeypatch):
    monkeypatch.setitem(ALL_ATTENTION_FUNCTIONS, "flash_attention_2", flash_attention)
    model = tiny.make_model()
    questions = QUESTIONS + OPEN
    expected = extracted(model, questions, way="alone")
    model.config._attn_implementation = "flash_attention_2"
    found = extracted(model, questions)
    assert found.record["way"] == "prefix_cache" and "sdpa" in found.record["why_slow"]
    assert model.config._attn_implementation == "flash_attention_2"
    for role in ("generator", "verifier"):
        assert plain.relative_error(found.layer(role, 2)[1], expected.layer(role, 2)[1]) < 1e-4
