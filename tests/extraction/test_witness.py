import plain
import tiny

from roleprobe.activations.record import make_record, witness_of
from roleprobe.extraction.extract import extract
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Prompts, RoleSet


def test_the_witness_is_a_plain_pass_over_no_question(llama, tmp_path, monkeypatch):
    *asked, example = (item.question for item in tiny.items(3))
    keys = {"layers": [1, 4], "cache": tmp_path, "ladder": False, "examples": [example]}
    keys["prompts"] = tiny.untrained()
    record = extract(llama, asked, **keys).record
    for layer in (1, 4):
        tokens, state = witness_of(record, layer)
        assert "plus" not in tiny.make_tokenizer().decode(tokens)
        expected = plain.forward(tiny.make_model(), tokens.tolist())[0][layer, -1]
        assert plain.relative_error(state, expected) < 1e-5
    assert witness_of(record, 2) is None and "witness" not in record["runs"][0]
    monkeypatch.delattr(Loader, "model")
    assert extract(llama, asked, **keys).record["witness"] == record["witness"]


def test_the_layers_of_several_passes_are_joined(llama, tmp_path):
    runs = []
    for layers in ([1, 2], [4]):
        runner = tiny.session(llama, tmp_path, tiny.items(1), layers=layers)
        tiny.every_row(runner)
        runs.append(runner.describe())
    record = make_record(runs, Checkpoint(id="m"), RoleSet.of(Prompts()), "before_answer", [1, 4])
    assert [witness_of(record, layer) is None for layer in (1, 2, 4)] == [False, True, False]
