"""GPUs that cannot be used, hub kernels and lack of memory, with stand-ins for the hardware."""

import json
import os
import socket

import pytest
import tiny
import torch
import transformers
from plain import LAYERS, assert_plain
from project import stand_in

from roleprobe.engine.batching.tree import Tree
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.errors import UserError
from roleprobe.models.files import locate
from roleprobe.models.hub_kernels import CAN_FETCH
from roleprobe.models.loading import Loader
from roleprobe.models.memory import BatchLimit, fits
from roleprobe.models.settings import Checkpoint
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item


def loader(folder, gpus=0, **keys):
    files = locate(Checkpoint(id=str(folder), **keys), folder.parent / "hashes")
    return Loader.on_gpus(files, gpus)


def out_of_memory(*_, **__):
    raise torch.OutOfMemoryError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def pretend(card, cuda):
        stand_in("nvidia-smi", f"echo {card}" if card else "exit 9", tmp_path, monkeypatch)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    return pretend


@pytest.mark.parametrize(
    ("card", "cuda", "message"),
    [
        (
            "550.54.15, 8.0",
            "13.0",
            r"CUDA 13\.0.*driver is 550\.54\.15.*pip install torch==\S+cu126",
        ),
        ("580.1, 9.0", None, r"no CUDA build.*driver is 580\.1.*pip install torch==\S+cu130"),
        ("580.1, 7.0", "13.0", r"pip install torch==\S+cu126"),
        ("470.2, 8.0", "13.0", "Update the driver to 525"),
        ("580.1, 9.0", "13.0", "suits the driver"),
        (None, "13.0", "finds no driver.*partition"),
    ],
)
def test_a_job_that_cannot_use_its_gpu_fails_with_the_cure(llama, machine, card, cuda, message):
    machine(card, cuda)
    with pytest.raises(UserError, match=message):
        loader(llama, gpus=1)


@pytest.mark.parametrize(
    ("card", "gpus", "warns"),
    [("550.1, 8.0", "auto", True), ("550.1, 8.0", 0, False), (None, "auto", False)],
)
def test_a_workstation_warns_of_a_card_that_it_cannot_use(
    llama, machine, caplog, card, gpus, warns
):
    machine(card, "13.0")
    assert not loader(llama, gpus).on_gpu
    assert ("Running on the CPU" in caplog.text and "cu126" in caplog.text) == warns


@pytest.mark.parametrize(("gpus", "message"), [(2, "needs 2 GPUs.*sees 1"), (1, "no kernel image")])
def test_cards_that_torch_lists_may_still_not_do(llama, machine, monkeypatch, gpus, message):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    machine("580.1, 7.0", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(UserError, match=message):
        loader(llama, gpus)


def test_offloading_is_said_with_its_cost(llama, tmp_path, monkeypatch, caplog):
    places = dict.fromkeys(["model.embed_tokens", "model.norm", "model.rotary_emb"], "cpu")
    places |= {"model.layers": "disk", "lm_head": "cpu"}
    monkeypatch.setattr("transformers.modeling_utils._get_device_map", lambda *_: places)
    full = loader(llama)
    full.on_gpu = True
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a full card")
    assert full.model.model.layers[0].mlp.up_proj.weight.is_meta
    assert "found no room on a GPU" in caplog.text and "adds about" in caplog.text


with_kernels = pytest.mark.skipif(not CAN_FETCH, reason="needs the package kernels")


@pytest.fixture
def looks_like_a_gpu(monkeypatch):
    """To transformers' choice of kernels. Whatever it asks the hub for is recorded and fails."""
    asked = []

    def no_network(*arguments, **_):
        asked.append(arguments)
        raise ValueError("offline; pass trust_remote_code=True to skip the check")

    device_type = "transformers.integrations.hub_kernels.get_device_type"
    monkeypatch.setattr(device_type, lambda *_: "cuda", raising=False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_, **__: (8, 0))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    return asked


@with_kernels
def test_no_kernel_is_fetched_unless_the_user_opts_in(llama, looks_like_a_gpu):
    assert not loader(llama).model.use_kernels
    assert "USE_HUB_KERNELS" not in os.environ and not looks_like_a_gpu
    opted_in = loader(llama, hub_kernels=True)
    assert opted_in.identity != loader(llama).identity
    with pytest.raises(UserError, match="transformers cannot open") as failure:
        _ = opted_in.model
    assert "runs code of its own" not in str(failure.value)


@with_kernels
def test_a_config_cannot_order_a_kernel_from_the_hub(tmp_path, looks_like_a_gpu):
    folder = tiny.save_model(tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"attn_implementation": "some/kernel"}))
    with pytest.raises(UserError, match=r"some/kernel.*`hub_kernels: true`"):
        _ = loader(folder).model


@with_kernels
def test_a_layer_cannot_fetch_a_kernel_as_it_runs(llama, looks_like_a_gpu):
    model = loader(llama).model
    get_kernel = transformers.integrations.hub_kernels.get_kernel
    model.lm_head.register_forward_pre_hook(lambda *_: get_kernel("some/kernel", version=1))
    with pytest.raises(UserError, match="`hub_kernels: true`"):
        model(torch.tensor([[1]]))


def test_an_fp8_checkpoint_is_unpacked_and_needs_no_kernel(tmp_path, looks_like_a_gpu):
    model, stored = tiny.make_model(), {}
    for name, weight in model.state_dict().items():
        stored[name] = weight
        if name.endswith("proj.weight"):
            stored[name] = (weight * 4).to(torch.float8_e4m3fn)
            stored[f"{name}_scale_inv"] = torch.full([side // 16 for side in weight.shape], 0.25)
            weight.copy_(stored[name].float() / 4)
    folder = tiny.save_model(tmp_path / "model")
    packed = tiny.make_model()
    packed.config.quantization_config = {"quant_method": "fp8", "weight_block_size": [16, 16]}
    packed.save_pretrained(folder, state_dict=stored)
    assert loader(folder)._quantization()["quantization_config"].dequantize
    assert_plain(
        tiny.every_row(tiny.session(folder, tmp_path, tiny.items(1), layers=LAYERS)), model
    )


def test_a_word_in_another_error_is_not_taken_for_the_cause(llama, monkeypatch):
    def fail(*_, **__):
        raise ValueError("The kernel is not trusted. Pass trust_remote_code=True.")

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", fail)
    with pytest.raises(UserError, match=r"cannot open.*The kernel is not trusted"):
        _ = loader(llama).model


@pytest.mark.parametrize(
    ("place", "name", "message"),
    [
        (transformers.AutoModelForCausalLM, "from_pretrained", "in float32, does not fit"),
        (HookedModel, "read_alone", "The longest prompt, of .* does not fit"),
    ],
)
def test_no_memory_to_load_or_check_gives_the_cure(
    llama, tmp_path, monkeypatch, place, name, message
):
    monkeypatch.setattr(place, name, out_of_memory)
    with pytest.raises(UserError, match=message + ".*quantization"):
        tiny.every_row(tiny.session(llama, tmp_path, tiny.items(1)))


def test_main_memory_running_out_is_told_from_other_failures():
    assert not fits(lambda: torch.empty(2**60, dtype=torch.int8))
    with pytest.raises(RuntimeError, match="size of tensor"):
        fits(lambda: torch.ones(2) + torch.ones(3))


@pytest.fixture
def scarce(monkeypatch):
    """A packed pass fails above a number of tokens. Those that pass are listed."""
    sizes, original = [], HookedModel.states_and_logits

    def limit(most):
        def limited(self, reads, wanted, **inputs):
            if inputs["input_ids"].numel() > most:
                out_of_memory()
            sizes.append(inputs["input_ids"].numel())
            return original(self, reads, wanted, **inputs)

        monkeypatch.setattr(HookedModel, "states_and_logits", limited)
        return sizes

    return limit


def test_the_batch_recovers_from_one_long_prompt(llama, tmp_path, scarce):
    long = Item(Question("7 " * 220, ("1", "2"), 0), "B")
    run = tiny.session(llama, tmp_path, [long, *tiny.items(20)], layers=LAYERS, batch_tokens=100)
    _ = run.request_runner.way
    scarce(230)
    limits, rows = [], []
    for found in run.rows():
        limits.append(run.request_runner.batch_tokens)
        rows += found["verifier"]
    assert (limits[0], limits[-1]) == (50, 100)
    assert_plain(rows[:3] + rows[-1:], tiny.make_model())


def test_a_check_that_runs_out_of_memory_keeps_the_fast_way(llama, tmp_path, scarce, monkeypatch):
    failed = []
    forget = Tree.forget
    monkeypatch.setattr(Tree, "forget", lambda self: failed.append(1) or forget(self))
    scarce(130)
    run = tiny.session(llama, tmp_path, tiny.items(5))
    assert isinstance(run.request_runner.way, Tree)
    assert len(failed) > 2, "the check was not tried again in parts"


def test_replies_are_written_in_smaller_batches(llama, tmp_path, scarce):
    prompts = {"generator": {"answer_tokens": 2}}
    run = tiny.session(llama, tmp_path, tiny.open_items(6), layers=LAYERS, prompts=prompts)
    _ = run.request_runner.way
    scarce(150)
    assert_plain([found["generator"][0] for found in run.rows()], tiny.make_model())
    assert run.request_runner.generation_batch < 6


def test_a_size_that_keeps_failing_is_tried_ever_more_rarely():
    limit, failures = BatchLimit(64), 0
    for _ in range(1000):
        if limit.size > 16:
            failures += 1
            limit.ran_out(limit.size)
        else:
            limit.fitted()
    assert failures <= 10 and limit.size == 16
