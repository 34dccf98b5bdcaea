"""Every call on a shared model gives what it gives alone."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import tiny
import torch
from monitored import SYLLABLES, asked, padded, writing

import roleprobe
from roleprobe.models.hub_kernels import without_hub_kernels

KEYS = {"max_new_tokens": 3, "pad_token_id": 2, "logits_processor": writing(SYLLABLES)}


@pytest.fixture
def monitor(worded, model):
    return roleprobe.Monitor(worded / "answer_monitor", model, tokenizer=tiny.make_tokenizer())


@pytest.fixture
def calls(monitor, model, lettered):
    model.generation_config.repetition_penalty, model.generation_config.max_new_tokens = 5.0, 3
    inputs, tokenizer = padded([monitor.prompt("Why?"), "So?"]), tiny.make_tokenizer()
    before = roleprobe.Monitor(lettered / "monitor", model, tokenizer=tokenizer)

    def generate():
        return model.generate(**inputs, pad_token_id=2).tolist()

    def watch():
        with monitor.watch() as scores:
            return model.generate(**inputs, **KEYS).tolist(), scores

    def steer():
        with roleprobe.steer(model, torch.ones(32), 2):
            return generate()

    def extract():
        keys = {"tokenizer": tokenizer, "ladder": False, "prompts": tiny.untrained()}
        found = roleprobe.extract(model, asked(1), layers=[2], **keys)
        return found.layer("verifier", 2)[1].tolist(), found.record["identity"]

    return {
        "generate": generate,
        "watch": watch,
        "score": lambda: list(monitor.score(asked(2, 100, is_open=True))),
        "answer": lambda: list(monitor.score([roleprobe.Question("Why?")])),
        "choose": lambda: list(before.score(asked(1, 100))),
        "steer": steer,
        "extract": extract,
    }


@pytest.mark.slow
@pytest.mark.parametrize("host", ["watch", "score", "answer", "steer", "extract"])
def test_calls_that_run_in_the_middle_of_anothers_pass(calls, model, host):
    thread, interruptions, found = threading.get_ident(), [], {}

    def interrupt(*_):
        if threading.get_ident() == thread and interruptions and interruptions.pop():
            with ThreadPoolExecutor(1) as other:
                found.update({name: other.submit(call).result() for name, call in calls.items()})

    # Like the hooks that transformers leaves, it does not make the model another one.
    interrupt.__module__ = "transformers.stand_in"
    model.model.layers[0].register_forward_hook(interrupt)
    passes = []
    with model.model.layers[0].register_forward_hook(lambda *_: passes.append(False)):
        calls[host]()
    alone = {name: call() for name, call in calls.items()}
    # In the last pass but one, where the faster ways' hooks are all in place.
    interruptions += [True, *passes[2:]]
    assert calls[host]() == alone[host]
    assert found == alone


@pytest.mark.slow
def test_three_threads_at_once(calls, model):
    names = ["watch", "score", "generate"]
    alone, attributes = {name: calls[name]() for name in names}, set(vars(model))
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda name: [calls[name]() for _ in range(24)], names))
    assert found == [[alone[name]] * 24 for name in names]
    assert set(vars(model)) == attributes


def test_watches_may_end_in_any_order_and_see_no_scoring(monitor, model):
    inputs, first, second = padded(["Why?"]), ExitStack(), ExitStack()
    early, late = first.enter_context(monitor.watch()), second.enter_context(monitor.watch())
    list(monitor.score([roleprobe.Question("Why?")]))
    for stack in (first, second):
        model.generate(**inputs, **KEYS)
        stack.close()
    model.generate(**inputs, **KEYS)
    assert (len(early), len(late)) == (1, 2) and "generate" not in vars(model)


def test_each_asyncio_task_has_its_own_watch(monitor, model):
    async def serve(text):
        with monitor.watch() as scores:
            await asyncio.sleep(0)
            await asyncio.to_thread(model.generate, **padded([text]), **KEYS)
        return [scored.question for scored in scores]

    async def both():
        return await asyncio.gather(serve("Why?"), serve("So?"))

    assert asyncio.run(both()) == [["Why?"], ["So?"]]


def test_dropout_stays_off_until_the_last_thread_has_finished(monitor, model):
    """The first call starts first and ends first, in the middle of the second's pass."""
    model.train()
    first_in, second_in, modes = threading.Event(), threading.Event(), []

    def wait(*_):
        if first_in.is_set():
            second_in.set()
            first.result()
            modes.append(model.training)
        else:
            first_in.set()
            second_in.wait(30)

    def score():
        return list(monitor.score(asked(1, is_open=True)))

    with model.model.layers[0].register_forward_hook(wait), ThreadPoolExecutor(1) as pool:
        first = pool.submit(score)
        first_in.wait(30)
        score()
    assert modes == [False] and all(module.training for module in model.modules())


def test_overlapping_passes_leave_the_environment_as_it_was():
    before, first, second = dict(os.environ), ExitStack(), ExitStack()
    first.enter_context(without_hub_kernels("a"))
    second.enter_context(without_hub_kernels("a"))
    first.close()
    assert os.environ["USE_HUB_KERNELS"] == "NO"
    second.close()
    assert dict(os.environ) == before
