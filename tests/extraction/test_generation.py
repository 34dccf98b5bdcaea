"""Replies that share their prompts' tokens, and are read as they are written."""

from argparse import Namespace

import pytest
import tiny
from plain import LAYERS, assert_plain

from roleprobe.engine import generation
from roleprobe.engine.batching.trie import Trie
from roleprobe.engine.shards import Shards

REASONING = {"reasoning_tokens": 4, "answer_tokens": 3}


def with_many_stops(folder, name="llama"):
    """So that rows end at different steps."""
    tiny.save_model(folder, name)
    stops = tiny.json.dumps({"eos_token_id": list(range(2, 400, 3))})
    (folder / "generation_config.json").write_text(stops)
    return folder


@pytest.mark.parametrize(
    ("asked", "prompts"),
    [
        (tiny.open_items(4), {"generator": {"answer_tokens": 5}}),
        (tiny.open_items(4), {"generator": REASONING}),
        (tiny.items(3), {"generator": REASONING, "verifier": REASONING}),
    ],
    ids=["open", "open after reasoning", "all roles reason"],
)
def test_each_distinct_token_runs_once(asked, prompts, tmp_path):
    folder = with_many_stops(tmp_path / "model")
    readouts = ("before_answer", "answer_token", "reasoning_end")
    run = tiny.session(folder, tmp_path, asked, prompts=prompts, layers=LAYERS, readouts=readouts)
    rows = tiny.every_row(run)
    whole = [row.columns["token_ids"] + row.columns["answer_token_ids"] for row in rows]
    assert run.request_runner.tokens_run == len(Trie(whole).tokens)
    assert_plain(rows, tiny.make_model())


@pytest.mark.parametrize("name", ["mistral", "qwen2_window", "gemma3"])
@pytest.mark.slow
def test_replies_past_a_window_and_over_several_packs_equal_those_written_alone(name, tmp_path):
    folder = with_many_stops(tmp_path / "model", name)
    options = {"prompts": {"generator": REASONING}, "layers": LAYERS, "readouts": ["answer_mean"]}
    asked = tiny.open_items(3)
    packed = tiny.session(
        folder, tmp_path / "a", asked, batch_tokens=20, generation_batch=2, **options
    )
    alone = tiny.session(folder, tmp_path / "b", asked, way="alone", **options)
    rows = tiny.every_row(packed)
    for found, expected in zip(rows, tiny.every_row(alone), strict=True):
        for column in ("token_ids", "answer_token_ids"):
            assert found.columns[column] == expected.columns[column]
    assert packed.request_runner.way_name == "tree"
    assert_plain(rows[:2], tiny.make_model(name))


def test_keys_and_values_that_outgrow_their_room_stay_right(tmp_path, monkeypatch):
    monkeypatch.setattr("roleprobe.engine.growing_cache.SPARE_TOKENS", 2)
    folder = tiny.save_model(tmp_path / "model")
    prompts = {"generator": {"reasoning_tokens": 9, "answer_tokens": 3}}
    run = tiny.session(folder, tmp_path, tiny.open_items(2), prompts=prompts, layers=LAYERS)
    assert_plain(tiny.every_row(run), tiny.make_model())


def test_a_kill_at_any_step_loses_no_finished_reply(tmp_path, monkeypatch):
    folder = with_many_stops(tmp_path / "model")
    run = tiny.session(
        folder, tmp_path, tiny.open_items(8), prompts={"generator": {"answer_tokens": 6}}
    )
    _ = run.request_runner.cache
    [cache] = {path.parent for path in tmp_path.glob("*/model.json")}
    choose, stored = generation._choose, []

    def look_as_a_new_process(replies, logits):
        stored.append(len(Shards(cache)._places))
        assert stored[-1] == 8 - len(replies)
        return choose(replies, logits)

    monkeypatch.setattr(generation, "_choose", look_as_a_new_process)
    tiny.every_row(run)
    assert len(set(stored)) > 2
    assert len(list(cache.glob("*.safetensors"))) == 1, "the replies' own shards were left"


def test_writing_alone_leaves_the_models_defaults(llama, tmp_path):
    prompts = {"generator": {"answer_tokens": 1}}
    run = tiny.session(llama, tmp_path, tiny.open_items(1), prompts=prompts, way="alone")
    model = run.request_runner.way.hooked.model
    before = model.generation_config
    tiny.every_row(run)
    assert model.generation_config is before


@pytest.mark.slow
def test_the_gpu_benchmark_at_a_tiny_size(capsys):
    from benchmarks import gpu

    gpu.main(Namespace(tiny=True))
    output = capsys.readouterr().out
    assert output.count("of prompts run alone") == 4 and output.count("padded batches of") == 2
