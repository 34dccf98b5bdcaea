import json
from itertools import product
from string import ascii_lowercase
from unittest.mock import Mock

import plain
import pytest
import tiny
import torch
import transformers
from huggingface_hub import errors
from safetensors.torch import load_file, save_file
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from roleprobe.engine.opening import borrowed
from roleprobe.errors import UserError
from roleprobe.logs import reporting
from roleprobe.models.describe import chosen_layers, shape_of
from roleprobe.models.files import locate
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint, Model


def worst_error(run, model):
    return max(
        plain.relative_error(
            row.states["before_answer"],
            plain.forward(model, row.columns["token_ids"])[0][[1, 4], -1],
        )
        for row in tiny.every_row(run)
    )


@pytest.mark.slow
def test_an_adapter_is_applied_and_has_its_own_cache(llama, tmp_path):
    from peft import LoraConfig, get_peft_model

    assert worst_error(tiny.session(llama, tmp_path, tiny.items(2)), tiny.make_model()) < 1e-4
    adapted = get_peft_model(tiny.make_model(), LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    run = tiny.session(
        llama, tmp_path, tiny.items(2), checkpoint={"adapter": str(tmp_path / "lora")}
    )
    assert worst_error(run, adapted.merge_and_unload()) < 1e-4
    assert worst_error(run, tiny.make_model()) > 0.01


def test_the_text_side_of_a_multimodal_model(tmp_path):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 4}
    config = transformers.Gemma3Config(
        text_config=tiny.SIZES | tiny.GEMMA,
        vision_config=vision | {"num_attention_heads": 2, "image_size": 8, "patch_size": 4},
        mm_tokens_per_image=4,
    )
    model = transformers.Gemma3ForConditionalGeneration(config).eval()
    for part in (model, tiny.make_tokenizer()):
        part.save_pretrained(tmp_path / "model")
    assert shape_of(Checkpoint(id=str(tmp_path / "model"))).width == 32
    run = tiny.session(tmp_path / "model", tmp_path, tiny.items(2))
    assert worst_error(run, model) < 1e-4
    assert run.request_runner.way_name == "tree"


def test_weights_that_accelerate_keeps_on_disk(llama, tmp_path):
    run = tiny.session(llama, tmp_path, tiny.items(2))
    places = dict.fromkeys(["model.embed_tokens", "model.norm", "model.rotary_emb"], "cpu")
    run.request_runner._loader.model = transformers.AutoModelForCausalLM.from_pretrained(
        llama,
        device_map=places | {"model.layers": "disk", "lm_head": "disk"},
        offload_folder=tmp_path / "offload",
    )
    assert worst_error(run, tiny.make_model()) < 1e-4
    assert run.request_runner.way_name == "tree"


@pytest.mark.parametrize("bits", ["8bit", "4bit"])
@pytest.mark.slow
def test_quantised_weights(tmp_path, bits):
    pytest.importorskip("bitsandbytes")
    folder = tiny.save_model(
        tmp_path / "m", hidden_size=64, intermediate_size=64, initializer_range=0.05
    )
    run = tiny.session(folder, tmp_path, tiny.items(2), checkpoint={"quantization": bits})
    assert 1e-3 < worst_error(run, transformers.AutoModelForCausalLM.from_pretrained(folder)) < 0.5
    assert run.request_runner.way_name == "tree"


def loader_of(folder, **config):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    return Loader(locate(Checkpoint(id=str(folder)), folder.parent), allow_gpu=False)


@pytest.mark.parametrize("stored", ["bfloat16", "float16", "float32", "packed"])
def test_a_config_without_a_type_takes_that_of_its_weights_on_a_gpu(stored, tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    path = folder / "model.safetensors"
    weights = {k: v.to(getattr(torch, stored, torch.uint8)) for k, v in load_file(path).items()}
    save_file(weights | {"model.norm.weight": torch.ones(32)}, path)
    loader = loader_of(folder, dtype=None)
    assert loader.dtype == "float32"
    loader.on_gpu = True
    assert loader.dtype == ("bfloat16" if stored == "packed" else stored)


@pytest.mark.parametrize(
    ("marker", "words"), [("[INST]", ["'The", "'", "1", "2"]), ("<|own|>", ["'T", "he", "'", "12"])]
)
@pytest.mark.slow
def test_only_mistrals_own_vocabulary_gets_mistrals_pattern(marker, words, tmp_path):
    folder = tiny.save_model(tmp_path / "model", "mistral")
    # transformers looks only at vocabularies of over 100,000 tokens.
    filling = map("".join, product(ascii_lowercase[:18], repeat=4))
    known = ["?", "'The", "'T", "he", "'", "12", "1", "2", *filling]
    vocabulary = {word: number for number, word in enumerate(known)}
    backend = Tokenizer(models.WordLevel(vocabulary, "?"))
    split = pre_tokenizers.Split(Regex(r"(?i:'t)|\p{L}+|\p{N}{1,3}|\S"), "isolated")
    steps = [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    backend.add_special_tokens([marker])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(folder)
    loader = loader_of(folder, transformers_version="4.50.0")
    with reporting(log := tmp_path / "job.log"):
        assert loader.tokenizer.tokenize("'The'12") == words
    assert ("fix_mistral_regex" in log.read_text()) == (marker != "[INST]")
    assert borrowed(loader.model, None, {}).tokenizer.tokenize("'The'12") == words


def test_the_warning_of_unused_weights_reaches_the_log(tmp_path):
    loader = loader_of(tiny.save_model(tmp_path / "model"), num_hidden_layers=3)
    with reporting(log := tmp_path / "job.log"):
        _ = loader.model
    assert "UNEXPECTED" in log.read_text()


def test_pickled_weights_are_refused(tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="pickled"):
        locate(Checkpoint(id=str(folder)), tmp_path)


def test_missing_weights_are_not_left_random(tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    weights = {k: torch.clone(v) for k, v in load_file(folder / "model.safetensors").items()}
    del weights["lm_head.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(UserError, match="lacks 1 weights"):
        tiny.every_row(tiny.session(folder, tmp_path, tiny.items(1)))


def test_remote_code_needs_consent(tmp_path):
    folder = tiny.save_model(tmp_path / "model")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}'
    )
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="trust_remote_code: true"):
        tiny.session(folder, tmp_path, tiny.items(1))
    assert not (tmp_path / "ran").exists()


def refused(kind, status):
    return kind("refused", response=Mock(status_code=status, headers={}))


@pytest.mark.parametrize(
    ("failure", "cure"),
    [
        (refused(errors.GatedRepoError, 401), "gated.*hf auth login"),
        (refused(errors.RepositoryNotFoundError, 404), "no such.*Check `id`"),
        (refused(errors.RevisionNotFoundError, 404), "no revision"),
        (errors.LocalEntryNotFoundError("offline"), "Check the network"),
    ],
)
def test_hub_failures_say_what_to_do(failure, cure, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr("huggingface_hub.snapshot_download", fail)
    with pytest.raises(UserError, match=cure):
        locate(Checkpoint(id="owner/name"), tmp_path)


@pytest.mark.parametrize(
    ("depth", "layers"),
    [(32, (8, 12, 16, 20, 24, 28, 32)), (30, (8, 11, 15, 19, 23, 26, 30)), (2, (1, 2)), (1, (1,))],
)
def test_automatic_layers(depth, layers):
    assert chosen_layers(Model(name="m", id="m"), depth) == layers


def test_all_layers():
    assert chosen_layers(Model(name="m", id="m", layers="all"), 3) == (1, 2, 3)


def test_another_hub_revision_misses_the_cache(tmp_path, monkeypatch):
    commits = [letter * 40 for letter in "aab"]
    for commit in commits:
        tiny.save_model(tmp_path / commit)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda _, revision, **__: tmp_path / revision
    )
    loaded = []
    for commit in commits:
        run = tiny.session("owner/name", tmp_path, tiny.items(1), checkpoint={"revision": commit})
        tiny.every_row(run)
        loaded.append(run.request_runner.prompts_run > 0)
    assert loaded == [True, False, True]
