"""What a GPU does differently, on a CPU: passes that overlap, and tiles in batches."""

from collections import Counter

import numpy as np
import plain
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain import LAYERS, assert_plain
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from roleprobe.engine import hooked_model
from roleprobe.engine.batching import tiles
from roleprobe.engine.batching.tree import Tree, tree_inputs
from roleprobe.engine.batching.trie import Trie
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read
from roleprobe.errors import UserError

READOUTS = ("before_answer", "answer_token", "answer_mean")
WRITING = {"generator": {"reasoning_tokens": 3, "answer_tokens": 2}}
WINDOWED = tiny.make_model("gemma3")
PROMPTS = st.lists(st.integers(3, 5), min_size=1, max_size=40).map(tuple)


@pytest.fixture(autouse=True)
def card(monkeypatch):
    monkeypatch.setattr(hooked_model, "CARDS", {"cpu"})


def mask_of(model, prompts):
    trie = Trie(prompts)
    nodes = np.arange(len(trie.tokens))
    return tree_inputs(HookedModel(model, [1]), trie, nodes, nodes, None)["attention_mask"]


def watch_passes(monkeypatch, after=lambda events: None):
    launch, events = Tree.launch, []

    def watched(self, batch):
        after(events)
        launched = launch(self, batch)
        events.append("launch")
        return lambda: events.append("read") or launched()

    monkeypatch.setattr(Tree, "launch", watched)
    return events


@pytest.mark.parametrize(
    "name", ["llama", "gpt2", "gpt_neox", "mistral", "qwen2_window", "gemma2", "gemma3", "mixtral"]
)
def test_states_equal_prompts_run_alone(name, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "CARD_QUERIES", 16)
    folder, asked = tiny.save_model(tmp_path / "model", name), tiny.items(6) + tiny.open_items(2)
    options = {"layers": LAYERS, "readouts": READOUTS, "batch_tokens": 120}
    run = tiny.session(folder, tmp_path, asked, **options)
    assert_plain(tiny.every_row(run), tiny.make_model(name))
    assert run.request_runner.way.overlaps


@given(st.lists(st.lists(PROMPTS, min_size=1, max_size=5), max_size=4), st.integers(1, 40))
def test_any_passes_in_any_tiles_equal_prompts_run_alone(passes, height):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hooked_model, "CARDS", {"cpu"})
        patch.setattr(tiles, "CARD_QUERIES", height)
        way = Tree(HookedModel(WINDOWED, LAYERS))
        # Each pass also continues the one before the last.
        passes = [own + [(*p, 7) for p in [[], [], *passes][n]] for n, own in enumerate(passes)]
        launched = [way.launch([Read(prompt) for prompt in own]) for own in passes]
    for own, readings in zip(passes, launched, strict=True):
        for prompt, found in zip(own, readings(), strict=True):
            expected = plain.forward(WINDOWED, prompt)[0][LAYERS, -1]
            assert plain.relative_error(found.states, expected) < 1e-4


def test_the_next_pass_is_launched_first_and_no_token_runs_twice(llama, tmp_path, monkeypatch):
    run = tiny.session(llama, tmp_path, tiny.items(20), batch_tokens=200)
    _ = run.request_runner.way
    events = watch_passes(monkeypatch)
    prompts = [row.columns["token_ids"] for row in tiny.every_row(run)]
    assert events[:10] == ["launch", "launch"] + ["read", "launch"] * 4
    distinct = {prompt[:end] for prompt in prompts for end in range(1, len(prompt) + 1)}
    # Questions of different passes may start with the same digit by chance.
    assert len(distinct) <= run.request_runner.tokens_run <= len(distinct) + 20
    assert run.request_runner.prompts_run == len(set(prompts))


def test_replies_are_written_between_overlapping_passes(llama, tmp_path):
    options = {"prompts": WRITING, "layers": LAYERS, "readouts": READOUTS, "batch_tokens": 60}
    run = tiny.session(llama, tmp_path, tiny.open_items(5), generation_batch=2, **options)
    assert_plain(tiny.every_row(run), tiny.make_model())


def test_a_launch_uploads_once_and_reads_nothing_back():
    calls = Counter()

    class Counting(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            made = func in (torch.tensor, torch.as_tensor) and not torch.is_tensor(args[0])
            calls["from the host" if made and np.size(args[0]) else func.__name__] += 1
            return func(*args, **(kwargs or {}))

    way, from_numpy = Tree(HookedModel(WINDOWED, LAYERS)), torch.from_numpy
    way.run([Read((3, 4, 5) * 9)])
    with Counting(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "from_numpy", lambda a: calls.update(["upload"]) or from_numpy(a))
        way.launch([Read((3, 4, 5) * 20, 2, (7, 8)), Read((3, 4, 6))])
    assert (calls["upload"], calls["cpu"]) == (1, 1)
    waiting = {"item", "tolist", "numpy", "nonzero", "unique", "__bool__", "__int__", "__index__"}
    assert not calls.keys() & {"from the host", *waiting}


def test_a_failure_keeps_the_pass_that_was_under_way(llama, tmp_path, monkeypatch):
    def fail(events):
        if events.count("launch") == 3:
            raise KeyboardInterrupt

    def prompts_run(cache):
        run = tiny.session(llama, cache, tiny.items(12), batch_tokens=200)
        tiny.every_row(run)
        return run.request_runner.prompts_run

    run = tiny.session(llama, tmp_path, tiny.items(12), batch_tokens=200)
    _ = run.request_runner.way
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        events = watch_passes(patch, fail)
        tiny.every_row(run)
    assert events.count("read") == 3
    assert run.request_runner.prompts_run + prompts_run(tmp_path) == prompts_run(tmp_path / "new")


def test_running_out_of_memory_spares_the_pass_under_way(llama, tmp_path, monkeypatch):
    failed = []

    def fail(events):
        if events.count("launch") == 2 and not failed:
            failed.append(True)
            raise torch.OutOfMemoryError

    run = tiny.session(llama, tmp_path, tiny.items(8), layers=LAYERS, batch_tokens=200)
    _ = run.request_runner.way
    watch_passes(monkeypatch, fail)
    assert_plain(tiny.every_row(run), tiny.make_model())
    assert failed


def test_values_that_are_not_finite_are_refused_when_they_arrive():
    model = tiny.make_model()
    model.get_input_embeddings().weight.data[5] = torch.inf
    launched = Tree(HookedModel(model, LAYERS)).launch([Read((3, 4)), Read((3, 5))])
    with pytest.raises(UserError, match="not finite"):
        launched()


def test_a_query_meets_few_keys_however_large_the_pass():
    random, head = np.random.default_rng(0), tuple(range(40))
    stems = [head + tuple(random.integers(400, size=n)) for n in random.integers(20, 250, 24)]
    mask = mask_of(WINDOWED, [stem + (n,) * 15 for stem in stems for n in range(3)])
    keys = {
        kind: sum(group.mask.numel() for group in own.groups) / own.shape[2]
        for kind, own in mask.items()
    }
    assert keys["sliding_attention"] < keys["full_attention"] < 500
    assert mask["full_attention"].shape[3] > 4000


def test_a_long_prompts_keys_are_not_copied_for_every_128_queries():
    mask = mask_of(tiny.make_model(), [(3,) * 3000])
    assert sum(group.keys.numel() for group in mask.groups) <= 2 * tiles.MOST_COPIES * 3000


@pytest.mark.parametrize("rows", [1, 2])
def test_a_moved_mask_keeps_its_tiles_and_is_the_whole_mask_to_all_else(rows):
    mask = mask_of(tiny.make_model(), [(3,) * 200, (3, 4) * 90]).to(torch.float64)
    whole = mask + 0
    assert type(whole) is torch.Tensor and mask.groups[0].mask.dtype == torch.float64
    random = torch.Generator().manual_seed(0)
    query = torch.randn(rows, 4, mask.shape[2], 8, generator=random).double()
    key, value = torch.randn(2, rows, 2, mask.shape[3], 8, generator=random).double()
    found, expected = (
        scaled_dot_product_attention(query, key, value, own, scale=0.3, enable_gqa=True)
        for own in (mask, whole)
    )
    torch.testing.assert_close(found, expected)
