import plain
import pytest
import tiny
import torch

from roleprobe.models import narrow_weights
from roleprobe.models.narrow_weights import WideningLinear

WRITING = {"generator": {"reasoning_tokens": 3, "answer_tokens": 2}}


@pytest.fixture(autouse=True)
def several_pieces(monkeypatch):
    monkeypatch.setattr(narrow_weights, "SMALL_PIECE", 500)


def saved(folder, name="llama", dtype=torch.bfloat16, **changes):
    """The same values in a 16-bit checkpoint and in a float32 one."""
    model = tiny.make_model(name, **changes)
    for parameter in model.parameters():
        parameter.data = (parameter + torch.randn_like(parameter) / 50).to(dtype)
    for place in ("narrow", "wide"):
        model.save_pretrained(folder / place)
        tiny.make_tokenizer().save_pretrained(folder / place)
        model.float()
    return folder / "narrow", folder / "wide"


def narrow_model_after_same_rows(folders, cache, asked, **options):
    runs = [tiny.session(folder, cache, asked, **options) for folder in folders]
    for found, expected in zip(*map(tiny.every_row, runs), strict=True):
        assert found.columns["token_ids"] == expected.columns["token_ids"]
        assert found.columns["reply"] == expected.columns["reply"]
        states = (row.states["before_answer"] for row in (found, expected))
        assert plain.relative_error(*states) < 1e-5
    narrow, wide = (run.request_runner for run in runs)
    assert narrow.way_name == wide.way_name
    return narrow.way.hooked.model


def matrices(model):
    return {type(m) for m in model.get_decoder().modules() if isinstance(m, torch.nn.Linear)}


@pytest.mark.parametrize(
    "name", ["llama", "qwen2", "gemma3", "mixtral", "bloom", "mamba", "opt", "gpt2"]
)
def test_matrices_stay_in_16_bits_and_give_float32s_results(name, tmp_path):
    asked = tiny.items(2) + tiny.open_items(1)
    model = narrow_model_after_same_rows(saved(tmp_path, name), tmp_path, asked, prompts=WRITING)
    assert matrices(model) == (set() if name == "gpt2" else {WideningLinear})
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}


def test_float16_and_a_tied_head_are_widened_too(tmp_path):
    folders = saved(tmp_path, dtype=torch.float16, tie_word_embeddings=True)
    model = narrow_model_after_same_rows(folders, tmp_path, tiny.items(3))
    assert model.model.layers[0].mlp.up_proj.narrow_weight.dtype == torch.float16
    head, embeddings = model.lm_head.narrow_weight, model.model.embed_tokens.narrow_weight
    assert head.data_ptr() == embeddings.data_ptr()


def test_a_model_whose_only_parameters_are_matrices(tmp_path, monkeypatch):
    monkeypatch.setitem(tiny.ARCHITECTURES, "olmo", ("olmo", tiny.GROUPED))
    model = narrow_model_after_same_rows(saved(tmp_path, "olmo"), tmp_path, tiny.items(1))
    assert model.dtype == torch.float32


def test_a_matrix_that_is_stored_in_float32_is_never_rounded(tmp_path):
    model = tiny.make_model().bfloat16()
    exact = model.model.layers[1].mlp.up_proj.weight = torch.nn.Parameter(torch.randn(48, 32))
    model.save_pretrained(tiny.save_model(tmp_path / "mixed"))
    run = tiny.session(tmp_path / "mixed", tmp_path, tiny.items(1))
    loaded = run.request_runner.way.hooked.model
    assert torch.equal(loaded.model.layers[1].mlp.up_proj.weight, exact)


@pytest.mark.parametrize(
    ("options", "stays_narrow"),
    [
        ({"init_lora_weights": False}, True),
        ({"init_lora_weights": False, "use_dora": True}, True),
        ({"init_lora_weights": "pissa"}, False),
        ({"modules_to_save": ["up_proj"]}, False),
    ],
)
@pytest.mark.slow
def test_adapters_give_the_same_results(options, stays_narrow, tmp_path):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=2, target_modules=["q_proj", "down_proj"], **options)
    get_peft_model(tiny.make_model(seed=1), config).save_pretrained(tmp_path / "adapter")
    model = narrow_model_after_same_rows(
        saved(tmp_path), tmp_path, tiny.items(1), checkpoint={"adapter": str(tmp_path / "adapter")}
    )
    assert (WideningLinear in matrices(model)) == stays_narrow
