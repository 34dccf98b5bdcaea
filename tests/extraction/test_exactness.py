import plain
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain import LAYERS, assert_plain

from roleprobe.engine import cpu_kernels
from roleprobe.engine.batching import tiles, tree
from roleprobe.engine.batching.agreement import WAYS
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read

READOUTS = ("before_answer", "answer_token", "answer_mean", "reasoning_end")


def slow_but(*quick, among):
    return [pytest.param(n, marks=() if n in quick else pytest.mark.slow) for n in among]


@pytest.mark.parametrize("name", slow_but("llama", "gemma2", "gpt2", among=tiny.ARCHITECTURES))
def test_the_chosen_way_equals_prompts_run_alone(name, tmp_path, monkeypatch):
    # Passes this small would mostly keep torch's own kernels.
    monkeypatch.setattr(cpu_kernels, "LEAST_ONEDNN_ROWS", 16)
    monkeypatch.setattr(cpu_kernels, "MKL_IS_FASTER", False)
    monkeypatch.setattr(tiles, "CPU_QUERIES", 16)
    folder = tiny.save_model(tmp_path / "model", name)
    run = tiny.session(
        folder, tmp_path, tiny.items(5), layers=LAYERS, readouts=READOUTS[:2], batch_tokens=120
    )
    rows = tiny.every_row(run)
    assert len(rows) == 20
    # A fall-back would be exact too, and would hide a broken way.
    assert run.request_runner.way_name == tiny.FASTEST_WAY[name]
    assert_plain(rows, tiny.make_model(name))
    if name == "phi3_longrope":
        lengths = [len(row.columns["token_ids"]) for row in rows]
        assert min(lengths) < 56 < max(lengths)


@pytest.mark.parametrize(
    ("name", "forced", "fallback"),
    [
        ("mpt", "tree", "prefix_cache"),
        ("lfm2", "tree", "prefix_cache"),
        ("qwen3_next", "tree", "prefix_cache"),
        ("bloom", "tree", "prefix_cache"),
        ("mamba", "tree", "padded"),
    ],
)
@pytest.mark.slow
def test_a_wrong_way_is_caught_and_replaced(name, forced, fallback, tmp_path, caplog):
    folder = tiny.save_model(tmp_path / "model", name)
    run = tiny.session(folder, tmp_path, tiny.items(4), layers=LAYERS, way=forced)
    assert_plain(tiny.every_row(run), tiny.make_model(name))
    assert run.request_runner.way_name == fallback
    assert f"Not `{forced}`" in caplog.text


def test_a_mask_that_forgets_the_window_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "visible_by_kind", lambda _: {"full_attention": None})
    run = tiny.session(
        tiny.save_model(tmp_path / "m", "mistral"), tmp_path, tiny.items(4), layers=LAYERS
    )
    assert_plain(tiny.every_row(run), tiny.make_model("mistral"))
    assert run.request_runner.way_name == "prefix_cache"


def test_a_faulty_kernel_is_caught(llama, tmp_path, monkeypatch):
    padded = tiles._padded
    monkeypatch.setattr(tiles, "_padded", lambda seen: padded(seen)[:, 1:])
    run = tiny.session(llama, tmp_path, tiny.items(4), layers=LAYERS)
    assert_plain(tiny.every_row(run), tiny.make_model())
    assert run.request_runner.way_name != "tree"


def test_the_check_includes_the_longest_prompt(llama, tmp_path, monkeypatch):
    seen = []
    original = HookedModel.read_alone
    monkeypatch.setattr(HookedModel, "read_alone", lambda h, r: seen.append(r) or original(h, r))
    rows = tiny.every_row(tiny.session(llama, tmp_path, tiny.items(9)))
    assert max((r.columns["token_ids"] for r in rows), key=len) in [read.tokens for read in seen]


HOOKED = HookedModel(tiny.make_model("gpt2"), LAYERS)
PROMPTS = st.lists(st.integers(3, 5), min_size=1, max_size=9).map(tuple)
READS = PROMPTS.flatmap(
    lambda t: st.builds(Read, st.just(t), st.integers(1, len(t)), st.just((7,)))
)


@given(st.sampled_from(list(WAYS)), st.lists(st.lists(READS, min_size=1, max_size=5), max_size=3))
def test_a_prompt_reads_the_same_in_any_batch_with_absolute_positions(name, passes):
    way = WAYS[name](HOOKED)
    for reads in passes:
        batches = way.batches(reads, 16)
        assert sorted(map(id, sum(batches, []))) == sorted(map(id, reads))  # noqa: RUF017
        for batch in batches:
            for read, found in zip(batch, way.run(batch), strict=True):
                states, odds = plain.forward(HOOKED.model, read.tokens)
                assert (
                    plain.relative_error(found.states, states[LAYERS, -read.span :].mean(1)) < 1e-4
                )
                assert found.next_token.probabilities == pytest.approx([odds[7]], abs=1e-5)


@pytest.mark.parametrize("budget", [40, 300])
def test_each_distinct_token_is_computed_once(llama, tmp_path, budget):
    run = tiny.session(llama, tmp_path, tiny.items(20), batch_tokens=budget)
    prompts = [row.columns["token_ids"] for row in tiny.every_row(run)]
    distinct = {prompt[:end] for prompt in prompts for end in range(1, len(prompt) + 1)}
    # Questions of different passes may start with the same digit by chance.
    assert len(distinct) <= run.request_runner.tokens_run <= len(distinct) + 20
    assert run.request_runner.prompts_run == len(set(prompts))


def test_bfloat16_passes_the_check_and_stays_near_float32(llama, tmp_path):
    run = tiny.session(llama, tmp_path, tiny.items(3), layers=[1], checkpoint={"dtype": "bfloat16"})
    model = tiny.make_model()
    for row in tiny.every_row(run):
        expected = plain.forward(model, row.columns["token_ids"])[0][[1], -1]
        assert 1e-4 < plain.relative_error(row.states["before_answer"], expected) < 0.06
    assert run.request_runner.way_name == "tree"


@pytest.mark.parametrize(
    "name",
    slow_but(
        "llama",
        "mpt",
        among=["llama", "gpt2", "gemma2", "bloom", "mpt", "lfm2", "qwen3_next", "mamba"],
    ),
)
def test_batched_generation_equals_generate_and_every_readout_is_plain(name, tmp_path):
    model = tiny.make_model(name)
    folder = tiny.save_model(tmp_path / "model", name)
    # Many stop tokens end the rows at different steps. The other defaults must be ignored.
    stops = list(range(2, 400, 9))
    defaults = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 3.0}
    (folder / "generation_config.json").write_text(
        tiny.json.dumps(defaults | {"eos_token_id": stops})
    )
    prompts = {"generator": {"reasoning_tokens": 8, "answer_tokens": 4}}
    run = tiny.session(
        folder, tmp_path, tiny.open_items(6), prompts=prompts, layers=LAYERS, readouts=READOUTS
    )
    rows = [found["generator"][0] for found in run.rows()]

    def greedy(tokens, budget):
        ids = torch.tensor([tokens])
        options = {"do_sample": False, "eos_token_id": stops, "pad_token_id": 0}
        new = model.generate(ids, attention_mask=ids * 0 + 1, max_new_tokens=budget, **options)
        return tuple(token for token in new[0, len(tokens) :].tolist() if token not in stops)

    tokenizer = tiny.make_tokenizer()
    cue = tuple(tokenizer.encode("\n\nFinal answer:", add_special_tokens=False))
    for row in rows:
        prompt = tuple(tokenizer.encode(row.columns["prompt"], add_special_tokens=False))
        reasoning = greedy(prompt, 8)
        assert row.columns["token_ids"] == prompt + reasoning + cue
        answer = greedy(row.columns["token_ids"], 4)
        if "\n" not in tokenizer.decode(answer):
            assert row.columns["answer_token_ids"] == answer
        ending = plain.forward(model, prompt + reasoning)[0][LAYERS, -1]
        assert plain.relative_error(row.states["reasoning_end"], ending) < 1e-4
    assert_plain(rows, model)
