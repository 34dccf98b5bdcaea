import hashlib

import numpy as np
import plain
import pytest
import tiny
import torch

from roleprobe.activations.dataset import Activations
from roleprobe.errors import UserError
from roleprobe.extraction.extract import extract
from roleprobe.prompts.ladder_names import LADDER_ROLES

QUESTIONS = [item.question for item in tiny.items(2)]
TOKENIZER = tiny.make_tokenizer()


def run(model, questions=QUESTIONS, **keys):
    usual = {"layers": [2], "tokenizer": TOKENIZER, "ladder": False}
    return extract(
        model, questions, **usual | keys | {"prompts": tiny.untrained(keys.get("prompts"))}
    )


def assert_plain(activations, model, tolerance=1e-4):
    rows, vectors = activations.layer("generator", 2)
    answers = activations.answers("generator").to_pylist()
    tokens = {row["question_id"]: row["token_ids"] for row in answers}
    for question, vector in zip(rows["question_id"].to_pylist(), vectors, strict=True):
        expected = plain.forward(model, tokens[question])[0][2, -1]
        assert plain.relative_error(vector, expected) < tolerance


def test_a_folder_and_a_loaded_model_give_the_same(llama, tmp_path):
    model = tiny.make_model()
    stored = extract(llama, QUESTIONS, layers=[2], prompts=tiny.untrained())
    loaded = run(model, ladder=True)
    assert_plain(stored, model)
    assert set(LADDER_ROLES) < set(stored.roles) and stored.record["left_out"] == {}
    stored.save(tmp_path)
    for other in (loaded, Activations.open(tmp_path)):
        assert (other.roles, other.items) == (stored.roles, stored.items)
        for role in stored.roles:
            assert other.rows(role)["label"] == stored.rows(role)["label"]
            assert np.allclose(other.layer(role, 2)[1], stored.layer(role, 2)[1], atol=1e-4)


@pytest.mark.parametrize("way", ["tree", "alone"])
def test_a_loaded_model_is_left_as_it_was(way):
    model, tokenizer = tiny.make_model(attention_dropout=0.5).train(), tiny.make_tokenizer()
    model.model.layers[1].eval()
    model.generation_config.do_sample, model.generation_config.temperature = True, 3.0
    tokenizer.backend_tokenizer.enable_truncation(5)

    def state():
        modules = [(m.training, *m._forward_hooks, *m._forward_pre_hooks) for m in model.modules()]
        text = (tokenizer.chat_template, tokenizer.backend_tokenizer.to_str())
        return modules, model.generation_config.to_dict(), model.config.to_dict(), text

    before = state()
    keys = {"prompts": {"generator": {"answer_tokens": 2}}, "chat_template": "x" + tiny.TEMPLATE}
    run(model, tiny.open_items(1), tokenizer=tokenizer, way=way, **keys)
    found = run(model, tokenizer=tokenizer, way=way)
    with pytest.raises(UserError, match="layers"):
        run(model, tokenizer=tokenizer, layers=[9])
    assert state() == before
    assert_plain(found, model.eval())


def edit_in_place(model):
    model.model.layers[0].mlp.down_proj.weight.data[3, 5] += 1


def add_hook(model):
    model.model.layers[0].register_forward_hook(lambda _, __, hidden: hidden + 0.3)


def replace_forward(model):
    model.model.layers[0].mlp.forward = torch.zeros_like


def rescale_attention(model):
    model.model.layers[0].self_attn.scaling = 0.01


@pytest.mark.parametrize("change", [edit_in_place, add_hook, replace_forward, rescale_attention])
def test_a_changed_model_never_gets_the_old_values(tmp_path, change):
    model = tiny.make_model()
    first = run(model, cache=tmp_path)
    assert_plain(first, model)
    assert run(model, cache=tmp_path).record["prompts_run"] == 0
    change(model)
    changed = run(model, cache=tmp_path)
    assert not np.allclose(changed.layer("generator", 2)[1], first.layer("generator", 2)[1])
    assert_plain(changed, model)
    assert_plain(run(tiny.make_model(), cache=tmp_path), tiny.make_model())


def test_a_hook_that_changes_between_calls_is_followed(tmp_path):
    model, push = tiny.make_model(), [0.0]
    model.model.layers[0].register_forward_hook(lambda _, __, hidden: hidden + push[0])
    for push[0] in (0.2, 0.7):
        assert_plain(run(model, cache=tmp_path), model)


@pytest.mark.slow
def test_an_adapter_counts_as_it_is_switched(tmp_path):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(target_modules=["v_proj"], init_lora_weights=False)
    model = peft.get_peft_model(tiny.make_model(), config).eval()
    adapted = run(model, cache=tmp_path)
    assert_plain(adapted, model.get_base_model())
    with model.disable_adapter():
        assert_plain(run(model, cache=tmp_path), tiny.make_model())
    assert run(model, cache=tmp_path).record["prompts_run"] == 0


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.1)])
def test_a_model_on_a_gpu_stays_there(tmp_path, dtype, tolerance):
    model = tiny.make_model().to("cuda", dtype)
    assert_plain(run(model, cache=tmp_path, ladder=True), tiny.make_model(), tolerance)
    assert run(model, cache=tmp_path).record["prompts_run"] == 0
    assert (model.device.type, model.dtype) == ("cuda", dtype)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"wy": "tree"}, "`wy` is no keyword"),
        ({"way": "fast"}, "`way"),
        ({"dtype": "float16"}, "already loaded"),
        ({"tokenizer": None}, "tokenizer="),
        ({"readout": "last"}, "no readout"),
        ({"prompts": {"generater": {}}}, "`prompts.generater` is not valid: no such key"),
        ({"roles": [{"name": "Verifier", "like": "verifier"}]}, "is taken"),
        ({"questions": ["What?"]}, "load_questions"),
        ({"questions": [tiny.Question("What?", ("a", "b"))]}, "No question has a gold answer"),
        ({"questions": [tiny.Question("What?", ("a", "b"), 0, reply="A")]}, "as its `response`"),
        ({"examples": QUESTIONS}, "is one of the `examples`"),
        ({"model": torch.nn.Linear(1, 1)}, "no causal language model"),
    ],
)
def test_a_slip_is_named(keys, message):
    with pytest.raises(UserError, match=message):
        run(**{"model": tiny.make_model()} | keys)


def test_without_a_cache_sums_tell_models_apart_and_no_matrix_is_hashed(monkeypatch):
    model, sha256, hashed = tiny.make_model(), hashlib.sha256, []
    embeddings = model.get_input_embeddings().weight.data
    monkeypatch.setattr(hashlib, "sha256", lambda x: hashed.append(bytes(x)) or sha256(x))

    def weights():
        return run(model).record["identity"]["weights"]

    first = weights()
    assert weights() == first and embeddings.numpy().tobytes() not in hashed
    embeddings[[5, 6]] = embeddings[[6, 5]]
    swapped = weights()
    embeddings[9, 1] = embeddings[9, 1].nextafter(torch.tensor(9.0))
    assert len({first, swapped, weights()}) == 3


def test_16_bit_states_are_handed_out_in_float32_also_beside_wider_ones():
    model, asked = tiny.make_model().bfloat16(), tiny.open_items(2) + tiny.items(2)
    for questions in (QUESTIONS, asked):
        found = run(model, questions, prompts={"generator": {"answer_tokens": 2}}, layers=[2, 1])
        assert found.layer("generator", 2)[1].dtype == np.float32
        assert_plain(found, model, 0.06)
