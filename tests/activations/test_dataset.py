import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import ROOT

from roleprobe.activations.dataset import Activations
from roleprobe.activations.formats import RoleWriter
from roleprobe.activations.reading import read_activations
from roleprobe.activations.record import make_record
from roleprobe.errors import UserError
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

ROLES = ("generator", "verifier", "self_verifier")


def numbered(order=range(6), layers=(2, 5), **more):
    """Each vector holds its row's number and its layer."""
    rows = {"question_id": [f"q{n}" for n in order], "label": [n % 2 for n in order]}
    vectors = {layer: [[n, layer] for n in order] for layer in layers}
    return Activations(dict.fromkeys(ROLES, rows), dict.fromkeys(ROLES, vectors), **more)


@given(st.permutations(range(6)))
def test_vectors_stay_with_their_rows_in_any_order(order):
    rows, vectors = numbered(order).layer("verifier", 5)
    assert rows["question_id"].to_pylist() == [f"q{n}" for n in range(6)]
    assert vectors.tolist() == [[n, 5] for n in range(6)]


def test_what_is_saved_opens_the_same(tmp_path):
    record = make_record([{}], Checkpoint(id="m"), RoleSet.of(Prompts()), "before_answer", [2, 5])
    items = [Item(Question("Which?", ("x", "y"), 0), "B")]
    answers = {"generator": pa.table({"question_id": ["q0", "q9"], "label": [0, None]})}
    saved = numbered(answers=answers, items=items, record=record)
    numbered(layers=[7]).save(tmp_path)
    saved.save(tmp_path)
    for folder in (tmp_path, tmp_path / "activations"):
        opened = Activations.open(folder)
        assert (opened.roles, opened.layers) == (list(ROLES), [2, 5])
        assert (opened.items, opened.record) == (items, record)
        assert opened.answers("generator").equals(answers["generator"])
        assert opened.answers("verifier") is None
        assert opened.rows("verifier").equals(saved.rows("verifier"))
        assert np.array_equal(opened.layer("verifier", 2)[1], saved.layer("verifier", 2)[1])


def test_files_that_an_earlier_config_left_are_not_read(tmp_path, caplog):
    record = make_record([{}], Checkpoint(id="m"), RoleSet.of(Prompts()), "before_answer", [2])
    numbered(record=record).save(tmp_path)
    assert Activations.open(tmp_path).layers == [2]
    assert "layer5.parquet" in caplog.text


@pytest.mark.parametrize("column", ["top_probability", "margin", "entropy", "wrong_probability"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(tmp_path, column, value):
    numbered().save(tmp_path)
    path = tmp_path / "activations/generator/layer2.parquet"
    table = pq.read_table(path).drop_columns(column)
    pq.write_table(table.append_column(column, pa.array([0.5, 0.5, value, 0.5, 0.5, 0.5])), path)
    with pytest.raises(UserError, match=rf"layer2.parquet, row 3: `{column}` is NaN or infinite"):
        Activations.open(tmp_path).rows("generator")


def test_slips_in_memory_are_named():
    rows = {"question_id": ["a", "b"], "label": [0, 1]}
    both = dict.fromkeys(ROLES[:2], rows)
    with pytest.raises(UserError, match="verifier are missing"):
        Activations({"generator": rows}, {"generator": {1: np.ones((2, 3))}})
    with pytest.raises(UserError, match="each of its 2 rows"):
        Activations(both, dict.fromkeys(both, {1: np.ones((3, 3))}))  # noqa: RUF024
    with pytest.raises(UserError, match=r"Layer 3 was not extracted. Use one of \[2, 5\]"):
        numbered().layer("generator", 3)


def test_the_documented_files_open(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results/facts").mkdir(parents=True)
    (tmp_path / "results/facts/smollm2-1.7b").symlink_to(ROOT / "results/published/facts")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S):
        exec(code, names)
    assert "verifier" in capsys.readouterr().out
    for role in ROLES[:2]:
        names["save"](role, 3, ["b", "a"], [True, False], np.eye(2))
    rows, vectors = Activations.open("mine").layer("verifier", 3)
    assert (rows["label"].to_pylist(), vectors.tolist()) == ([0, 1], [[0, 1], [1, 0]])


def stream(folder, count):
    with RoleWriter(folder, "verifier", ["readout"], [2, 5], 2, {}) as writer:
        for n in range(count):
            states = np.array([[n, 2], [n, 5]], np.float32)
            writer.add({"question_id": f"{n:04}", "label": n % 2}, {"readout": states})


def test_rows_that_are_written_in_the_background_all_arrive(tmp_path):
    stream(tmp_path, 600)
    vectors = read_activations(tmp_path / "readout/verifier/layer5.parquet")[1]
    assert vectors.tolist() == [[n, 5] for n in range(600)]


@pytest.mark.parametrize("count", [3, 600])
def test_a_full_disk_in_the_background_is_not_lost_sight_of(tmp_path, monkeypatch, count):
    write = pq.ParquetWriter.write_table

    def scarce(writer, table):
        if "activation" in table.column_names:
            raise OSError("No space left on device")
        write(writer, table)

    monkeypatch.setattr(pq.ParquetWriter, "write_table", scarce)
    with pytest.raises(OSError, match="No space"):
        stream(tmp_path, count)
