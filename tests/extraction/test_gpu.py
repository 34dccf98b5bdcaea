"""On a real card, against plain passes on the CPU. Skipped where there is none."""

import gc
from contextlib import contextmanager, suppress

import plain
import pytest
import tiny
import torch
from monitored import assert_watching_equals_scoring, save_monitors
from plain import LAYERS, assert_plain
from torch.nn.attention import SDPBackend

from roleprobe.engine import hooked_model
from roleprobe.engine.requests import Read
from roleprobe.errors import UserError

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

READOUTS = ("before_answer", "answer_token", "answer_mean")
WRITING = {"generator": {"reasoning_tokens": 6, "answer_tokens": 4}}
WIDE = {"hidden_size": 1024, "intermediate_size": 16384, "initializer_range": 0.02}
MB = 2**20


def session(folder, cache, asked, **options):
    return tiny.session(folder, cache, asked, layers=LAYERS, gpu=True, **options)


@contextmanager
def room_for(megabytes):
    """torch's allocator then really refuses more."""
    gc.collect()
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + megabytes * MB
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@contextmanager
def no_room():
    """The allocator also has gaps inside what it holds, in which one prompt can fit."""
    filling = []
    with room_for(0):
        with suppress(torch.OutOfMemoryError):
            while True:
                filling.append(torch.empty(2 * MB, dtype=torch.int8, device=0))
        yield


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Some 850 MB."""
    return tiny.save_model(tmp_path_factory.mktemp("wide"), **WIDE), tiny.make_model(**WIDE)


@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_every_architecture_reads_and_writes_as_on_the_cpu(name, tmp_path):
    folder = tiny.save_model(tmp_path / "model", name)
    asked = tiny.items(4) + tiny.open_items(3)
    options = {"prompts": WRITING, "readouts": READOUTS, "batch_tokens": 120}
    run = session(folder, tmp_path / "gpu", asked, **options)
    rows = tiny.every_row(run)
    assert run.request_runner.way.hooked.device.type == "cuda"
    assert run.request_runner.way_name == tiny.FASTEST_WAY[name]
    assert_plain(rows, tiny.make_model(name), 1e-3)
    on_cpu = tiny.every_row(tiny.session(folder, tmp_path / "cpu", asked, way="alone", **options))
    for column in ("reasoning", "reply"):
        assert [row.columns[column] for row in rows] == [row.columns[column] for row in on_cpu]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", tiny.ARCHITECTURES)
def test_16_bits_keep_the_fast_way_and_stay_near_float32(name, dtype, tmp_path):
    # Weights of a trained model's size: the usual ones of these tests magnify rounding.
    folder = tiny.save_model(tmp_path / "model", name, initializer_range=0.05)
    asked = tiny.items(3) + tiny.open_items(2)
    run = session(folder, tmp_path, asked, prompts=WRITING, checkpoint={"dtype": dtype})
    assert_plain(tiny.every_row(run), tiny.make_model(name, initializer_range=0.05), 0.15)
    assert run.request_runner.way_name == tiny.FASTEST_WAY[name]


def test_a_launch_never_waits_and_its_readings_outlast_later_passes(llama, tmp_path):
    way = session(llama, tmp_path, tiny.items(1)).request_runner.way
    batches = [[Read((3, 4) * 90 + (n,) * m, scored=(7,)) for m in (5, 80)] for n in range(5, 9)]
    way.run(batches[0])
    # The card is then busy for about a second, so readings taken too early would be wrong.
    torch.cuda._sleep(2 * 10**9)
    torch.cuda.set_sync_debug_mode("error")
    try:
        launched = [way.launch(batch) for batch in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    model = tiny.make_model()
    for batch, readings in zip(batches, launched, strict=True):
        for read, found in zip(batch, readings(), strict=True):
            states, odds = plain.forward(model, read.tokens)
            assert plain.relative_error(found.states, states[LAYERS, -1]) < 1e-3
            assert found.next_token.probabilities == pytest.approx([odds[7]], abs=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tiles_need_no_fallback_to_the_slow_kernel(llama, tmp_path, monkeypatch, dtype):
    way = session(llama, tmp_path, tiny.items(1), checkpoint={"dtype": dtype}).request_runner.way
    monkeypatch.setattr(hooked_model, "GPU_ATTENTION", [SDPBackend.EFFICIENT_ATTENTION])
    assert way.overlaps and len(way.run([Read((n,) * 101) for n in (3, 4, 5)])) == 3


def test_a_checkpoint_keeps_its_type_on_a_card(tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    tiny.make_model().bfloat16().save_pretrained(folder)
    model = session(folder, tmp_path, tiny.items(1)).request_runner.way.hooked.model
    assert (model.dtype, model.device.type) == (torch.bfloat16, "cuda")


def test_a_full_card_offloads_aloud_and_exactly(wide, tmp_path, caplog):
    gc.collect()
    torch.cuda.empty_cache()
    run = session(wide[0], tmp_path, tiny.items(2) + tiny.open_items(1), prompts=WRITING)
    neighbour = torch.empty(torch.cuda.mem_get_info()[0] - 700 * MB, dtype=torch.int8, device=0)
    _ = run.request_runner._loader.model
    del neighbour
    torch.cuda.empty_cache()
    assert_plain(tiny.every_row(run), wide[1], 1e-3)
    assert "found no room on a GPU" in caplog.text
    assert run.request_runner.way_name == "tree"


def test_no_room_to_load_gives_the_cure(wide, tmp_path):
    run = session(wide[0], tmp_path, tiny.items(1))
    with room_for(100), pytest.raises(UserError, match=r"does not fit in the GPU.*quantization"):
        tiny.every_row(run)


def test_no_room_for_the_check_gives_the_cure(wide, tmp_path):
    run = session(wide[0], tmp_path, tiny.items(1))
    _ = run.request_runner._loader.model
    with no_room(), pytest.raises(UserError, match=r"longest prompt.*does not fit in the GPU"):
        tiny.every_row(run)


@pytest.mark.parametrize("asked", [tiny.items(60), tiny.open_items(60)], ids=["read", "write"])
def test_batches_shrink_to_the_room_that_is_left(wide, asked, tmp_path, caplog):
    caplog.set_level("INFO")
    prompts = {"generator": {"answer_tokens": 3}}
    run = session(wide[0], tmp_path, asked, prompts=prompts, batch_tokens=4096, generation_batch=64)
    _ = run.request_runner.way
    with room_for(120):
        rows = tiny.every_row(run)
    assert "Out of memory" in caplog.text
    assert_plain(rows[::20], wide[1], 1e-3)


@pytest.mark.parametrize("bits", ["8bit", "4bit"])
def test_quantised_weights_on_a_card(tmp_path, bits):
    pytest.importorskip("bitsandbytes")
    sizes = {"hidden_size": 128, "intermediate_size": 128, "initializer_range": 0.03}
    folder = tiny.save_model(tmp_path / "model", **sizes)
    asked = tiny.items(2) + tiny.open_items(1)
    checkpoint = {"quantization": bits, "dtype": "bfloat16"}
    run = session(folder, tmp_path, asked, prompts=WRITING, checkpoint=checkpoint)
    model = tiny.make_model(**sizes)
    for row in tiny.every_row(run):
        expected = plain.forward(model, row.columns["token_ids"])[0][LAYERS, -1]
        assert 1e-3 < plain.relative_error(row.states["before_answer"], expected) < 0.5
    assert run.request_runner.way_name == "tree"


def test_an_adapter_on_a_card(llama, tmp_path):
    peft = pytest.importorskip("peft")
    adapted = peft.get_peft_model(tiny.make_model(), peft.LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    run = session(llama, tmp_path, tiny.items(2), checkpoint={"adapter": str(tmp_path / "lora")})
    assert_plain(tiny.every_row(run), adapted.merge_and_unload(), 1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.05)])
def test_watching_generate_equals_scoring(dtype, tolerance, tmp_path):
    folder = save_monitors(tmp_path, tiny.make_model(), is_open=True)
    model = tiny.make_model().to("cuda", dtype)
    assert_watching_equals_scoring(folder / "answer_monitor", model, tolerance)
