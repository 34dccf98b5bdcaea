"""A monitor's folder can be sent to others."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
from monitored import asked, save_monitors
from project import ROOT
from safetensors.numpy import load_file
from transformers import AutoModelForCausalLM

from roleprobe import Monitor, UserError
from roleprobe.monitor.format import read_monitor, write_monitor

OLD = ROOT / "tests/second_release/study/results/sums/tiny/answer_monitor"
OLD_MODEL = ROOT / "tests/first_release/study/model"


def readable(folder):
    """Its card, and every list of whole numbers that could be tokens."""
    numbers = [t for path in folder.glob("*.safetensors") for t in load_file(path).values()]
    tokens = [t.tolist() for t in numbers if np.issubdtype(t.dtype, np.signedinteger)]
    return (folder / "monitor.json").read_text() + "".join(
        map(tiny.make_tokenizer().decode, tokens)
    )


@pytest.mark.parametrize("name", ["monitor", "answer_monitor"])
def test_it_holds_no_question(lettered, worded, name):
    for study in (lettered, worded):
        assert "ferry" in readable(study / name) and "plus" not in readable(study / name)


def test_a_copy_of_a_monitor_of_format_2_loses_its_question(tmp_path, caplog):
    assert "plus" in readable(OLD)
    write_monitor(read_monitor(OLD), tmp_path / "saved")
    assert "holds a study question" in caplog.text and "plus" not in readable(tmp_path / "saved")
    questions = [replace(question, response="A") for question in asked(8, 100)]
    loaded = AutoModelForCausalLM.from_pretrained(OLD_MODEL)
    old = Monitor(OLD, loaded)
    assert list(Monitor(tmp_path / "saved", loaded).score(questions)) == list(old.score(questions))

    old.evaluate(questions, tmp_path / "set")
    assert "ferry" in readable(tmp_path / "set") and "plus" not in readable(tmp_path / "set")
    Monitor(tmp_path / "set", loaded)
    loaded.model.layers[0].mlp.down_proj.weight.data *= 1.2
    with pytest.raises(UserError, match="differs by"):
        Monitor(tmp_path / "set", loaded)


@pytest.mark.slow
def test_without_a_witness_a_loaded_model_is_known_by_its_hash(model, tmp_path, caplog):
    saved = read_monitor(save_monitors(tmp_path, model) / "answer_monitor")
    bare, tokenizer = replace(saved.reference, witness=None), tiny.make_tokenizer()
    write_monitor(saved._replace(reference=bare), tmp_path / "bare")
    Monitor(tmp_path / "bare", tiny.make_model(), tokenizer=tokenizer)
    with pytest.raises(UserError, match="cannot be shown"):
        Monitor(tmp_path / "bare", tiny.make_model(seed=1), tokenizer=tokenizer)

    # A model with hooks of the user's has no hash.
    card = saved.card.model_copy(update={"identity": saved.card.identity | {"weights": "once-1"}})
    write_monitor(saved._replace(card=card, reference=bare), tmp_path / "bare")
    Monitor(tmp_path / "bare", model, tokenizer=tokenizer)
    assert "nothing to know its model by" in caplog.text
    with pytest.raises(UserError, match="another shape"):
        Monitor(tmp_path / "bare", tiny.make_model(hidden_size=16), tokenizer=tokenizer)


def test_the_users_home_is_not_named(lettered, llama, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(llama.parent))
    write_monitor(read_monitor(lettered / "monitor"), tmp_path)
    assert str(llama.parent) not in readable(tmp_path)
    assert next(Monitor(tmp_path).score(asked(1))).p_wrong
