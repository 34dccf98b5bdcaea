"""The engine, against a plain hook on one prompt at a time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.causal.steering import tree
from roleprobe.causal.steering.choice import WAYS, steering
from roleprobe.causal.steering.hooks import steer
from roleprobe.causal.steering.runner import SteeringRunner
from roleprobe.causal.steering.trials import Push, Trial
from roleprobe.engine.batching.proof import Proof
from roleprobe.engine.hooked_model import HookedModel, blocks_of
from roleprobe.engine.opening import opened
from roleprobe.engine.requests import AFTER_FINAL_NORM
from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract
from roleprobe.probes.probe import Probe

TOKENIZER = tiny.make_tokenizer()
RANDOM = np.random.default_rng(0)
VECTOR = RANDOM.normal(size=32).astype(np.float32)
UNIT = VECTOR / np.linalg.norm(VECTOR)
PUSHES = [Push(VECTOR), Push(-VECTOR), Push(UNIT, np.array([1.0, -2.0, 0.5], np.float32))]


def question(seed):
    """Two roles by two candidates, longer than the tiny models' windows."""
    stem = (0, 1, 5, *np.random.default_rng(seed).integers(3, 400, 14).tolist())
    return [
        Trial((*stem, *ask, candidate, *tail), len(stem) + len(ask), (7, 8), doubting)
        for ask, tail, doubting in (((20, 21), (30, 31, 32), (9,)), ((22,), (33,), ()))
        for candidate in (40, 41)
    ]


@torch.no_grad()
def plain_outcome(model, site, trial, push):
    def hook(_, __, output):
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        direction = torch.tensor(push.direction)
        for offset, state in enumerate(hidden[0, trial.start :]):
            if push.targets is None:
                state += direction
            else:
                state += (push.targets[min(offset, 2)] - state @ direction) * direction

    ids = torch.tensor([trial.tokens])
    likeliest = model(ids).logits[0, -1].topk(20).indices.tolist()
    module = model.model.norm if site == AFTER_FINAL_NORM else blocks_of(model, 4)[site - 1]
    with module.register_forward_hook(hook):
        odds = model(ids).logits[0, -1].double().softmax(-1)
    agreeing = odds[[7, 8]].sum()
    if trial.doubting:
        return float((odds[9] / agreeing).log()), float(agreeing + odds[9])
    return float(((1 - agreeing) / agreeing).log()), float(odds[[*{7, 8, *likeliest}]].sum())


def steered(model, sites, cache=None, questions=(0, 1), pushes=PUSHES, **settings):
    with opened(model, TOKENIZER, cache, settings) as (loader, extraction):
        runner, found = SteeringRunner(loader, sites, extraction, question(0)[1:3]), []
        for seed in questions:
            jobs = [(trial, push) for trial in question(seed) for push in pushes]
            for site, outcomes in runner.outcomes(dict.fromkeys(sites, jobs)).items():
                found += [
                    (site, *job, outcome) for job, outcome in zip(jobs, outcomes, strict=True)
                ]
        runner.flush()
    return runner, found


def assert_plain(model, found, tolerance=1e-3):
    for site, trial, push, outcome in found:
        assert outcome == pytest.approx(plain_outcome(model, site, trial, push), abs=tolerance)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_equals_a_plain_hook(way):
    model = tiny.make_model()
    runner, found = steered(model, [2, 4, AFTER_FINAL_NORM], way=way, batch_tokens=25)
    assert runner.way_name == way
    assert_plain(model, found[::2])
    assert all("forward" not in vars(module) for module in model.modules())


@pytest.mark.slow
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_every_architecture_keeps_its_way(name):
    model = tiny.make_model(name)
    runner, found = steered(model, [1, 3])
    assert runner.way_name == tiny.FASTEST_WAY[name]
    assert_plain(model, found[-12::2] + found[:3])


def test_a_cache_that_is_wrong_only_for_short_endings_is_not_used():
    config = transformers.MambaConfig(hidden_size=32, num_hidden_layers=2, vocab_size=100)
    with torch.inference_mode():
        proof = Proof(HookedModel(transformers.MambaForCausalLM(config), [1]))
        assert "is wrong by" in proof.fault(steering, "prefix_cache").reason
        assert proof.fault(steering, "padded") is None


HOOKED = HookedModel(tiny.make_model("gpt2"), [2])
TOKENS = st.lists(st.integers(3, 4), min_size=2, max_size=6).map(tuple)
TRIALS = TOKENS.flatmap(
    lambda t: st.integers(1, len(t) - 1).map(lambda n: Trial(t, n, (7, 8), (9,)))
)


@given(st.sampled_from(list(WAYS)), st.lists(st.lists(TRIALS, min_size=1, max_size=3), max_size=2))
def test_prompts_that_overlap_in_any_way_do_not_disturb_each_other(name, questions):
    way = WAYS[name](HOOKED, [2])
    for trials in questions:
        with torch.inference_mode():
            way.prepare(trials)
            logits = way.logits(2, [(trial, PUSHES[2]) for trial in trials])
        for trial, row in zip(trials, logits, strict=True):
            [found] = trial.outcomes(row[None], way.unsteered[trial])
            assert found == pytest.approx(
                plain_outcome(HOOKED.model, 2, trial, PUSHES[2]), abs=1e-3
            )


def test_the_prefix_and_the_lower_blocks_run_once(monkeypatch):
    model, seen = tiny.make_model(), {}
    monkeypatch.setattr("roleprobe.causal.steering.runner.checked_way", lambda *_: "tree")
    for number, block in enumerate(model.model.layers, 1):
        block.input_layernorm.register_forward_hook(
            lambda _, __, hidden, n=number: seen.update({n: seen.get(n, 0) + hidden.shape[1]})
        )
    steered(model, [2])
    trials = question(0) + question(1)
    distinct = len({t.tokens[:end] for t in trials for end in range(1, len(t.tokens) + 1)})
    pushed = len(PUSHES) * sum(trial.steered for trial in trials)
    assert seen == {1: distinct, 2: distinct, 3: distinct + pushed, 4: distinct + pushed}


def test_a_wrong_way_is_caught(monkeypatch):
    monkeypatch.setattr(tree, "pushed", lambda job, states: states)
    model = tiny.make_model()
    runner, found = steered(model, [2], questions=[0])
    assert runner.way_name == "prefix_cache"
    assert_plain(model, found[:3])


@pytest.mark.parametrize("room", [4, 2], ids=["for the check", "for half of the check"])
def test_a_lack_of_memory_shrinks_the_batch(monkeypatch, room):
    logits = tree.Tree.logits

    def scarce(self, site, jobs):
        if len(jobs) > room:
            raise torch.OutOfMemoryError
        return logits(self, site, jobs)

    monkeypatch.setattr(tree.Tree, "logits", scarce)
    model = tiny.make_model()
    runner, found = steered(model, [2], questions=[0])
    assert runner.way_name == "tree"
    assert_plain(model, found)


def test_a_wrong_way_is_refused_in_16_bits_too(caplog):
    model = tiny.make_model("mamba").bfloat16()
    runner, _ = steered(model, [2], questions=[0], pushes=PUSHES[:1], way="prefix_cache")
    assert runner.way_name == "padded" and "on a miniature it is wrong" in caplog.text


def test_a_second_run_computes_only_what_is_new(tmp_path):
    model = tiny.make_model()
    _, first = steered(model, [2], tmp_path, pushes=PUSHES[:2])
    runner, again = steered(model, [2], tmp_path, pushes=PUSHES[:2])
    assert (runner.way_name, again) == (None, first)
    assert steered(model, [2], tmp_path)[0].pushes_run == 8
    assert_plain(model, steered(model, [3], tmp_path, questions=[0])[1])


def test_steer_changes_generate_and_nothing_after_it(tmp_path):
    model, ids = tiny.make_model(), torch.tensor([[0, 11, 12, 13]])
    asked = [item.question for item in tiny.items(1)]

    def reply():
        return model.generate(ids, max_new_tokens=4, do_sample=False).tolist()

    def states():
        keys = {"layers": [2], "tokenizer": TOKENIZER, "cache": tmp_path, "ladder": False}
        return extract(model, asked, prompts=tiny.untrained(), **keys).layer("generator", 2)[1]

    before = reply()
    with steer(model, VECTOR, 2, strength=0):
        assert reply() == before
    with steer(model, VECTOR, 2, strength=3):
        pushed, pushed_states = reply(), states()
    with model.model.layers[1].register_forward_hook(lambda *a: a[2] + 3 * torch.tensor(VECTOR)):
        assert pushed == reply() != before
    assert reply() == before
    assert np.allclose(pushed_states - states(), 3 * VECTOR, atol=1e-4)
    with steer(model, probe := Probe(torch.tensor(VECTOR, requires_grad=True), 2), strength=3):
        assert reply() == pushed
    with pytest.raises(UserError, match="strength="), steer(model, probe, 3.0):
        pass


def test_steer_says_when_it_reached_no_pass(caplog):
    model, ids = tiny.make_model(), torch.tensor([[0, 11]])
    with steer(model, VECTOR, 2):
        model(ids)
    assert not caplog.text
    with steer(model, VECTOR, 2), ThreadPoolExecutor() as pool:
        pool.submit(model, ids).result()
    assert "Nothing was steered" in caplog.text


@pytest.mark.parametrize(
    ("vector", "layer", "message"), [(VECTOR, 0, "no layer 0"), (VECTOR[:8], 2, "needs 32")]
)
def test_steer_names_a_slip(vector, layer, message):
    with pytest.raises(UserError, match=message), steer(tiny.make_model(), vector, layer):
        pass


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 5e-3), (torch.bfloat16, 0.3)])
def test_a_gpu_steers_like_a_plain_hook_on_the_cpu(way, dtype, tolerance):
    model = tiny.make_model().to("cuda", dtype)
    runner, found = steered(model, [2], way=way)
    assert runner.way_name == way
    assert_plain(tiny.make_model(), found, tolerance)
    with steer(model, VECTOR, 2):
        assert model.generate(torch.tensor([[0, 11]], device="cuda"), max_new_tokens=2).is_cuda
