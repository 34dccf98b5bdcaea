import errno
import hashlib
import json
import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save

from roleprobe.engine import shards
from roleprobe.engine.cache import Cache
from roleprobe.engine.requests import NextToken, Read, Reading
from roleprobe.engine.settings import Extraction
from roleprobe.engine.shards import Shards
from roleprobe.errors import UserError
from roleprobe.extraction import kept_prompts
from roleprobe.prompts.chat import Chat


def start_worker(model, cache, pause):
    """Forked, which saves it the import of torch."""

    def work():
        shards.FLUSH_SECONDS = 0
        for _ in tiny.session(model, cache, tiny.items(30), batch_tokens=100).rows():
            time.sleep(pause)

    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    return worker


def exit_code(worker):
    worker.join(120)
    return worker.exitcode


def states(run):
    return np.array([row.states["before_answer"] for row in tiny.every_row(run)])


def prompts_run(*arguments, **keys):
    run = tiny.session(*arguments, **keys)
    tiny.every_row(run)
    return run.request_runner.prompts_run


def shard_files(cache):
    return sorted(cache.glob("*/*.safetensors"))


@pytest.fixture(scope="module")
def clean(llama, tmp_path_factory):
    run = tiny.session(llama, tmp_path_factory.mktemp("clean"), tiny.items(30))
    return states(run), run.request_runner.prompts_run


def test_a_cached_run_never_loads_the_model(llama, tmp_path):
    first = states(tiny.session(llama, tmp_path, tiny.items(6)))
    again = tiny.session(llama, tmp_path, tiny.items(6), batch_tokens=33, way="padded")
    assert np.array_equal(states(again), first)
    assert again.request_runner.way_name is None


def test_more_questions_cost_only_the_new_ones(llama, tmp_path):
    prompts_run(llama, tmp_path / "a", tiny.items(6))
    new_alone = prompts_run(llama, tmp_path / "b", tiny.items(3, start=6))
    assert prompts_run(llama, tmp_path / "a", tiny.items(9)) == new_alone


@pytest.mark.parametrize(
    "change", ["weights", "config", "template", "dtype", "prompt", "words", "layer"]
)
def test_whatever_changes_a_value_misses_the_cache(change, tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    fixed = {"verifier": {"template": "{{ question }} {{ candidate }}"}}
    prompts_run(folder, tmp_path, tiny.items(2), prompts=fixed)
    keys = {
        "dtype": {"checkpoint": {"dtype": "bfloat16"}},
        "prompt": {"prompts": fixed | {"system": "Be right."}},
        "words": {"prompts": {"verifier": fixed["verifier"] | {"words": ["No", "Yes"]}}},
        "layer": {"layers": (1, 2)},
    }.get(change, {})
    if change == "weights":
        weights = folder / "model.safetensors"
        before = weights.stat()
        tiny.save_model(folder, seed=1)
        os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "config":
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"rms_norm_eps": 0.1}))
    elif change == "template":
        tiny.make_tokenizer("Hello " + tiny.TEMPLATE).save_pretrained(folder)
    least = 4 if change == "words" else 6
    assert prompts_run(folder, tmp_path, tiny.items(2), **{"prompts": fixed} | keys) >= least


@pytest.mark.slow
def test_a_killed_run_resumes_with_another_batch_size(llama, tmp_path, clean):
    worker = start_worker(llama, tmp_path, pause=0.3)
    try:
        while len(shard_files(tmp_path)) < 3:
            assert worker.is_alive()
            time.sleep(0.02)
    finally:
        worker.kill()
    assert exit_code(worker) == -signal.SIGKILL
    finished = shard_files(tmp_path)
    # A prompt has two entries: its states, and the next token's odds.
    stored = sum(len(load_file(path)["keys"]) for path in finished) // 2
    resumed = tiny.session(llama, tmp_path, tiny.items(30), batch_tokens=700)
    np.testing.assert_allclose(states(resumed), clean[0], atol=1e-3)
    assert 0 < resumed.request_runner.prompts_run == clean[1] - stored
    assert set(finished) < set(shard_files(tmp_path))


@pytest.mark.slow
def test_two_runs_share_a_cache(llama, tmp_path, clean):
    workers = [start_worker(llama, tmp_path, pause=0.05) for _ in range(2)]
    assert [exit_code(worker) for worker in workers] == [0, 0]
    after = tiny.session(llama, tmp_path, tiny.items(30))
    np.testing.assert_allclose(states(after), clean[0], atol=1e-3)
    assert after.request_runner.prompts_run == 0


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-9] + b"x" * 9]
)
def test_a_damaged_shard_alone_is_computed_again(
    llama, tmp_path, clean, damage, monkeypatch, caplog
):
    monkeypatch.setattr(shards, "FLUSH_SECONDS", 0)
    prompts_run(llama, tmp_path, tiny.items(30), batch_tokens=300)
    victim = shard_files(tmp_path)[0]
    victim.write_bytes(damage(victim.read_bytes()))
    again = tiny.session(llama, tmp_path, tiny.items(30))
    np.testing.assert_allclose(states(again), clean[0], atol=1e-3)
    assert 0 < again.request_runner.prompts_run < clean[1] / 2
    assert "damaged" in caplog.text


def test_a_full_disk_keeps_finished_shards_and_leaves_no_half_file(
    llama, tmp_path, clean, monkeypatch
):
    write = Path.write_bytes

    def scarce(path, content):
        if len(shard_files(tmp_path)) >= 2:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(shards, "FLUSH_SECONDS", 0)
        patch.setattr(Path, "write_bytes", scarce)
        with pytest.raises(UserError, match=r"No space left.*extraction\.cache"):
            prompts_run(llama, tmp_path, tiny.items(30), batch_tokens=200)
    assert not list(tmp_path.rglob("*.partial"))
    again = tiny.session(llama, tmp_path, tiny.items(30))
    np.testing.assert_allclose(states(again), clean[0], atol=1e-3)
    assert again.request_runner.prompts_run < clean[1]


def test_generations_are_cached(llama, tmp_path):
    prompts = {"generator": {"reasoning_tokens": 3, "answer_tokens": 2}}
    assert prompts_run(llama, tmp_path, tiny.open_items(3), prompts=prompts) > 0
    assert (
        prompts_run(llama, tmp_path, tiny.open_items(3), prompts=prompts, generation_batch=1) == 0
    )


def test_a_new_numerics_version_retires_what_is_stored(llama, tmp_path, monkeypatch):
    first = prompts_run(llama, tmp_path, tiny.items(1))
    monkeypatch.setattr("roleprobe.engine.cache.NUMERICS_VERSION", 2)
    assert prompts_run(llama, tmp_path, tiny.items(1)) == first > 0
    assert prompts_run(llama, tmp_path, tiny.items(1)) == 0


def test_a_model_keeps_the_folder_that_the_first_release_gave_it(tmp_path):
    identity = {"weights": "abc", "adapter": None, "dtype": "float32", "quantization": None}
    Cache(tmp_path, identity, "name", [1])
    assert [path.name for path in tmp_path.iterdir()] == ["02abf0d39c617618"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Extraction(cache="~/cache").cache == tmp_path / "cache"
    with pytest.raises(ValueError, match="home folder"):
        Extraction(cache="~no-such-user/cache")


def test_a_newer_format_is_neither_read_nor_deleted(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shards, "FORMAT_VERSION", shards.FORMAT_VERSION + 1)
        newer = Shards(tmp_path)
        newer.put(b"k" * 16, b"value")
        newer.flush()
    assert Shards(tmp_path).get(b"k" * 16) is None
    assert len(list(tmp_path.iterdir())) == 1


def test_the_command_shows_and_prunes(llama, tmp_path, cli):
    prompts_run(llama, tmp_path, tiny.items(2))
    assert str(llama) in cli("cache", "show", "--cache", tmp_path)[1]
    assert cli("cache", "prune", "--cache", tmp_path)[0] == 1
    cli("cache", "prune", "--cache", tmp_path, "--unused-days", 1)
    assert shard_files(tmp_path)
    assert "empty" in cli("cache", "prune", "--cache", tmp_path, "--model", llama)[1]
    assert not shard_files(tmp_path)


def test_layers_of_the_first_format_serve_beside_new_ones(tmp_path):
    read, prompt = Read((5, 6), 2), hashlib.sha256(b"\5\0\0\0\6\0\0\0").hexdigest()
    keys = [hashlib.sha256(json.dumps(["state", prompt, 2, n]).encode()).digest() for n in (3, -1)]
    tensors = {
        "keys": np.array([list(key[:16]) for key in keys], np.uint8),
        "ends": np.array([4, 8]),
        "values": np.array([1.5, 2.5], "<f4").view(np.uint8),
    }
    content = save(tensors, {"format_version": "1"})
    Cache(tmp_path, {}, "name", [])
    [folder] = tmp_path.iterdir()
    (folder / f"{hashlib.sha256(content).hexdigest()}.safetensors").write_bytes(content)
    assert Cache(tmp_path, {}, "name", [-1, 3]).get(read).states.tolist() == [[2.5], [1.5]]
    wider = Cache(tmp_path, {}, "name", [1, 3])
    assert wider.get(read) is None
    wider.put(read, Reading(np.array([[7], [8]], np.float16), None))
    wider.shards.flush()
    assert Cache(tmp_path, {}, "name", [1, 3, -1]).get(read).states.tolist() == [[7], [1.5], [2.5]]


@given(st.lists(st.sets(st.integers(1, 4), min_size=1).map(sorted), max_size=5))
def test_any_layers_are_served_from_the_runs_that_first_had_them(runs):
    read, first = Read((5,)), {}
    with TemporaryDirectory() as folder:
        for number, layers in enumerate(runs):
            cache = Cache(Path(folder), {}, "name", layers)
            assert (cache.get(read) is not None) == (first.keys() >= set(layers))
            states = {layer: [number, layer] for layer in layers}
            cache.put(read, Reading(np.array([*states.values()], np.float32), None))
            cache.shards.flush()
            first = states | first
            for opened in (cache, Cache(Path(folder), {}, "name", layers)):
                assert opened.get(read).states.tolist() == [first[layer] for layer in layers]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_16_bit_states_are_stored_in_16_bits_and_lose_nothing(llama, tmp_path, dtype):
    options = {"checkpoint": {"dtype": dtype}, "layers": [2], "way": "alone"}
    first = tiny.session(llama, tmp_path, tiny.items(1), **options)
    tiny.every_row(first)
    again = tiny.session(llama, tmp_path, tiny.items(1), **options)
    for row in tiny.every_row(again):
        ids = torch.tensor([row.columns["token_ids"]])
        state = first.loader.model(ids, output_hidden_states=True).hidden_states[2][0, -1:]
        assert row.states["before_answer"].tolist() == state.float().tolist()
        assert row.stored["before_answer"].nbytes == state.nbytes
    assert again.request_runner.prompts_run == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans()), max_size=12))
def test_the_first_value_stays_in_memory_while_written_and_on_disk(steps):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "FLUSH_SECONDS", 0)
        patch.setattr("roleprobe.engine.cache.READINGS_KEPT", 3)
        cache, first = Cache(Path(folder), {}, "name", [1, 2]), {}

        def assert_first(cache):
            for read, value in first.items():
                found = cache.get(read)
                assert found.states.tolist() == [[first[Read(read.tokens)]] * 3] * 2
                assert not read.scored or found.next_token.probabilities == [value]

        for value, (token, scored, flush) in enumerate(steps):
            read = Read((token,), scored=(9,) * scored)
            cache.put(read, Reading(np.full((2, 3), value, "f4"), NextToken([value], [], [])))
            first = {read: value, Read(read.tokens): value} | first
            if flush:
                cache.shards.flush_if_due()
            assert_first(cache)
        cache.shards.flush()
        assert_first(Cache(Path(folder), {}, "name", [1, 2]))


def test_a_shard_is_written_while_the_run_goes_on(tmp_path, monkeypatch):
    write, may_write, store = Path.write_bytes, threading.Event(), Shards(tmp_path)
    monkeypatch.setattr(shards, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(Path, "write_bytes", lambda *a: may_write.wait(20) and write(*a))
    store.put(b"k" * 16, b"value")
    store.flush_if_due()
    assert (store.get(b"k" * 16), Shards(tmp_path).get(b"k" * 16)) == (b"value", None)
    may_write.set()
    store.flush()
    assert Shards(tmp_path).get(b"k" * 16) == b"value"


def test_a_prompt_is_rendered_once_while_there_is_room_to_keep_it(llama, tmp_path, monkeypatch):
    render, rendered = Chat.prompt, []
    monkeypatch.setattr(Chat, "prompt", lambda *a: rendered.append(render(*a)) or rendered[-1])
    monkeypatch.setattr(kept_prompts, "LATEST_PROMPTS", 1)

    def columns():
        return [row.columns for row in tiny.every_row(tiny.session(llama, tmp_path, tiny.items(3)))]

    kept, distinct = columns(), len(rendered)
    assert len(set(rendered)) == distinct
    monkeypatch.setattr(kept_prompts, "PACKED_BYTES", 2000)
    assert columns() == kept and len(rendered) > 2 * distinct
