"""What is learnt from a checkpoint's files before any job loads it."""

import json
import re

import pytest
import tiny
import yaml

from roleprobe.errors import UserError
from roleprobe.models.describe import shape_of
from roleprobe.models.files import locate
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import Role
from roleprobe.questions.question import Question

LLAMA_70B = {
    "num_hidden_layers": 80,
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}


@pytest.mark.parametrize("name", ["gpt2", "qwen3_next", "mamba"])
@pytest.mark.parametrize("shard", ["1GB", "50KB"])
def test_parameters_are_counted_in_the_files(name, shard, tmp_path):
    model = tiny.make_model(name)
    model.save_pretrained(tmp_path, max_shard_size=shard)
    assert shape_of(Checkpoint(id=str(tmp_path))).parameters == model.num_parameters()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves small files alone."""

    def serve(config, total_size=None):
        files = {"config.json": config}
        if total_size:
            files["model.safetensors.index.json"] = {"metadata": {"total_size": total_size}}

        def hub_file(_, __, name):
            if name not in files:
                raise UserError("no such file")
            (tmp_path / name).write_text(json.dumps(files[name]))
            return tmp_path / name

        monkeypatch.setattr("roleprobe.models.describe.hub_file", hub_file)

    return serve


@pytest.mark.parametrize(
    ("config", "total_size", "keys", "on_gpu", "gigabytes"),
    [
        ({}, 141.1e9, {}, True, 141.1),
        ({}, None, {}, True, 141.1),
        ({"intermediate_size": 1}, 141.1e9, {}, True, 141.1),
        ({}, 141.1e9, {"dtype": "float32"}, True, 282.2),
        ({}, 141.1e9, {"quantization": "4bit"}, True, 41),
        ({}, 141.1e9, {}, False, 145.3),
        ({"torch_dtype": "float32"}, 282.2e9, {"dtype": "bfloat16"}, True, 141.1),
        ({"quantization_config": {"quant_method": "awq"}}, 40e9, {}, True, 40),
        ({"quantization_config": {"quant_method": "fp8"}}, 73e9, {}, True, 141.1),
        ({"quantization_config": {"quant_method": "fp8"}}, 73e9, {"hub_kernels": True}, True, 73),
    ],
)
def test_the_weights_memory_before_a_download(hub, config, total_size, keys, on_gpu, gigabytes):
    hub(LLAMA_70B | config, total_size)
    checkpoint = Checkpoint(id="owner/name", **keys)
    assert shape_of(checkpoint).weights_gb(checkpoint, on_gpu) == pytest.approx(gigabytes, rel=0.01)


def test_a_cut_off_weight_file_is_named_before_any_job_waits(tmp_path):
    weights = tiny.save_model(tmp_path / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    checkpoint = Checkpoint(id=str(weights.parent))
    assert shape_of(checkpoint).depth == 4
    with pytest.raises(UserError, match=r"model\.safetensors is damaged or incomplete"):
        locate(checkpoint, tmp_path)


def test_a_mistral_without_a_template_is_refused_with_its_format(tmp_path):
    tiny.make_model("mistral").save_pretrained(folder := tmp_path / "model")
    (folder / "tekken.json").write_text("{}")
    with pytest.raises(UserError, match="prompted as a base model") as refusal:
        locate(Checkpoint(id=str(folder)), tmp_path)
    own, plain = (yaml.safe_load(cure) for cure in re.findall("`(.*?)`", str(refusal.value)))
    for cure in (own, plain):
        locate(Checkpoint(id=str(folder), **cure), tmp_path)
    chat = Chat(tiny.make_tokenizer(own["chat_template"]), "Be right.")
    text = chat.prompt(Role(name="g", like="generator"), Question("Q?", ("a", "b"))).text
    assert text.startswith("<s>[INST]Be right.\n\nQ?") and text.endswith("option.[/INST]")
    (folder / "chat_template.jinja").write_text(tiny.TEMPLATE)
    locate(Checkpoint(id=str(folder)), tmp_path)
