"""`scripts/benchmark architectures` walks them all."""

from random import Random

import plain
import pytest
import tiny
import torch
import transformers

from benchmarks.architectures import MODEL_TYPES, small_model, walked
from roleprobe.engine.batching.miniature import miniature
from roleprobe.engine.batching.proof import Proof, reading
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import AFTER_FINAL_NORM, Read
from roleprobe.models.describe import shape_of
from roleprobe.models.settings import Checkpoint

CURRENT = {
    **dict.fromkeys(["olmo3", "ministral3", "glm4", "gpt_oss"], "tree"),
    **dict.fromkeys(["qwen3_5_moe_text", "llama4_text"], "prefix_cache"),
}
STREAMS = {
    "qwen4_text": {"hidden_size": 32, "head_dim": 64},
    "gemma3n_text": {"hidden_size": 32, "head_dim": 8},
}


def known(model_type):
    if model_type not in transformers.CONFIG_MAPPING:
        pytest.skip("this transformers is older")
    return model_type


def saved(model, folder):
    for part in (model, tiny.make_tokenizer()):
        part.save_pretrained(folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("model_type", Random(2).sample(MODEL_TYPES, 8))
def test_an_architecture_gives_plain_states_or_a_refusal(model_type):
    found = walked(model_type)
    if found.way == "not built":
        pytest.skip(found.note)
    assert found.way != "WRONG" and (found.way != "refused" or "not defined" in found.note)


@pytest.mark.slow
@pytest.mark.parametrize("model_type", CURRENT)
def test_current_families_share_prefixes_and_batch_their_replies(model_type):
    assert walked(known(model_type)).way == CURRENT[model_type]


def test_the_miniature_of_a_multimodal_model_leaves_out_its_tower():
    config = transformers.Mistral3Config(text_config={"model_type": known("ministral3")})
    with torch.device("meta"):
        hooked = HookedModel(model := transformers.Mistral3ForConditionalGeneration(config), [1])
    assert miniature(type(model), config).num_parameters() < 1e7
    assert not Proof(hooked).fault(reading, "tree")


def test_every_layer_of_gemma_4_with_shared_keys_and_values_is_read():
    found = walked(known("gemma4_text"), num_hidden_layers=12, num_kv_shared_layers=6)
    assert found.way == "tree"


@pytest.mark.slow
@pytest.mark.parametrize("model_type", STREAMS)
def test_a_layers_state_is_all_its_streams_joined(model_type, tmp_path):
    folder = saved(small_model(known(model_type), **STREAMS[model_type]), tmp_path / "model")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    run = tiny.session(folder, tmp_path, tiny.items(1), layers=[2])
    assert shape_of(Checkpoint(id=str(folder))).width == 4 * 32
    for row in tiny.every_row(run):
        with torch.no_grad():
            ids = torch.tensor([row.columns["token_ids"]])
            hidden = model(ids, output_hidden_states=True).hidden_states[2]
        streams = hidden[:, 0, -1] if model_type == "gemma3n_text" else hidden[0, -1]
        assert plain.relative_error(row.states["before_answer"], streams.flatten().numpy()) < 1e-4


def test_llama_4_is_read_after_its_final_norm():
    model, tokens = small_model("llama4_text"), tuple(range(40, 50))
    found = HookedModel(model, [AFTER_FINAL_NORM]).read_alone(Read(tokens)).states
    with torch.no_grad():
        expected = model.model(torch.tensor([tokens])).last_hidden_state[:, -1].numpy()
    assert plain.relative_error(found, expected) < 1e-5
