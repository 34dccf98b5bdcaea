"""A stored file that is damaged or cannot be written is named, with the cure."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from project import ROOT

from roleprobe import Activations, Results, UserError
from roleprobe.activations.formats import RoleWriter, join_parts
from roleprobe.activations.reading import read_activations
from roleprobe.engine.cache import Cache
from roleprobe.engine.shards import Shards
from roleprobe.files.parquet import notes_of, open_parquet, read_parquet, write_parquet
from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.models.files import locate, read_model_files
from roleprobe.models.settings import Checkpoint

STUDY = ROOT / "tests/second_release/study/results/sums/tiny"
LAYER = Path("activations/generator/layer1.parquet")
IDENTITY, KEY = {"weights": "abc", "dtype": "float32"}, b"k" * 16


def flips(path, count=120):
    """One at a time, all over the file."""
    whole = path.read_bytes()
    for bit in np.random.default_rng(0).choice(8 * len(whole), count, replace=False):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        yield


def by_save(folder):
    Activations.open(STUDY).save(folder)
    return folder / LAYER


def by_extraction(folder):
    with RoleWriter(folder, "generator", ["activations"], [1], 4, {"dtype": "x"}) as writer:
        for n in range(9):
            states = {"activations": np.full((1, 4), n / 7, "f")}
            writer.add({"question_id": f"q{n}", "label": n % 2}, states)
    return folder / LAYER


def by_joining(folder):
    by_extraction(folder)
    join_parts([folder, folder], LAYER, folder / "joined.parquet")
    return folder / "joined.parquet"


def by_write_parquet(folder):
    write_parquet(read_parquet(STUDY / LAYER), folder / "table.parquet", {"note": "text"})
    return folder / "table.parquet"


@pytest.mark.parametrize("write", [by_save, by_extraction, by_joining, by_write_parquet])
def test_no_flipped_bit_changes_what_is_read_from_parquet(write, tmp_path):
    path = write(tmp_path)
    table, (rows, vectors) = pq.read_table(path), read_activations(path)
    for _ in flips(path):
        try:
            assert notes_of(open_parquet(path).schema_arrow) == notes_of(table.schema)
            assert read_parquet(path).equals(table)
            found = read_activations(path)
            assert found[0].equals(rows) and np.array_equal(found[1], vectors)
        except UserError as error:
            assert str(path) in str(error)


def test_other_programs_can_verify_the_pages_and_rewrite_the_file(tmp_path):
    path = by_save(tmp_path)
    file, whole = pq.ParquetFile(path), bytearray(path.read_bytes())
    column = file.metadata.row_group(0).column(file.metadata.num_columns - 1)
    assert "BYTE_STREAM_SPLIT" in column.encodings
    pq.write_table(file.read().slice(3), tmp_path / "rewritten.parquet")
    assert len(read_parquet(tmp_path / "rewritten.parquet")) == file.metadata.num_rows - 3
    whole[column.data_page_offset + column.total_compressed_size // 2] ^= 1
    path.write_bytes(whole)
    with pytest.raises(OSError, match="CRC"):
        pq.read_table(path, page_checksum_verification=True)


def test_damage_to_an_older_parquet_file_is_never_a_traceback(tmp_path):
    path, refused = shutil.copy(STUDY / LAYER, tmp_path / "layer1.parquet"), 0
    for _ in flips(path):
        try:
            read_activations(path)
        except UserError:
            refused += 1
    assert refused


def test_no_flipped_bit_changes_what_is_read_from_safetensors(tmp_path):
    write_tensors(path := tmp_path / "t", {"a": np.arange(9.0).reshape(3, 3)}, {"layer": 12})
    for _ in flips(path):
        try:
            tensors, notes = read_tensors(path)
        except UserError as error:
            assert str(path) in str(error)
        else:
            assert notes == {"layer": 12} and tensors["a"].ravel().tolist() == [*range(9)]


def use_all(folder):
    results = Results.open(folder)
    return results.verdict, results.questions, results.provenance, results.direction("verifier", 2)


@pytest.mark.parametrize("keep", [0, 0.9])
@pytest.mark.parametrize(
    "name",
    [
        *("tables/verdict.csv", "tables/ladder.csv", "provenance.json", "extraction.json"),
        *("scores.parquet", "questions.parquet", "answers/generator.parquet", str(LAYER)),
        "directions.safetensors",
    ],
)
def test_a_file_that_is_cut_short_is_named(name, keep, tmp_path):
    path = shutil.copytree(STUDY, tmp_path / "study") / name
    os.truncate(path, int(keep * path.stat().st_size))
    with pytest.raises(UserError, match=f"{name} is damaged .* Restore it"):
        use_all(tmp_path / "study")


def test_a_record_that_lacks_a_key_is_named(tmp_path):
    (shutil.copytree(STUDY, tmp_path / "study") / "extraction.json").write_text('{"layers": [1]}')
    with pytest.raises(UserError, match=r"extraction.json is damaged \(it lacks 'roles'"):
        Activations.open(tmp_path / "study")


def test_a_table_that_is_cut_at_a_lines_end_is_named(tmp_path):
    Results.open(STUDY).save(tmp_path / "saved", activations=False)
    shutil.copytree(STUDY, tmp_path / "workflow")
    for path in (tmp_path / "saved/tables/ladder.csv", tmp_path / "workflow/tables/verdict.csv"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
        with pytest.raises(UserError, match=f"{path.name} is damaged"):
            Results.open(path.parents[1])


@pytest.mark.parametrize("name", ["scores.parquet", "controls/scores.parquet", "warnings.csv"])
def test_a_missing_file_is_named(name, tmp_path):
    folder = shutil.copytree(STUDY, tmp_path / "study")
    (folder / ("tables" if name.endswith("csv") else "") / name).unlink()
    with pytest.raises(UserError, match=name.removesuffix(".csv")):
        use_all(folder)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"id": 3'])
def test_a_damaged_model_json_is_named_and_mended(text, tmp_path, cli):
    shards = Cache(tmp_path, IDENTITY, "my-model", [1]).shards
    shards.put(KEY, b"value")
    shards.flush()
    [path] = tmp_path.glob("*/model.json")
    path.write_text(text)
    code, _, error = cli("cache", "show", "--cache", tmp_path)
    assert code == 0 and str(path) in error and "Traceback" not in error
    with pytest.raises(UserError, match=r"model\.json is damaged"):
        read_model_files(path, tmp_path)
    assert Cache(tmp_path, IDENTITY, "my-model", [1]).shards.get(KEY) == b"value"
    assert "my-model" in cli("cache", "show", "--cache", tmp_path)[1]


@pytest.fixture
def read_only(monkeypatch):
    """Permissions would not stop root."""

    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    def start():
        for name in ("write_bytes", "write_text", "unlink"):
            monkeypatch.setattr(Path, name, refuse)
        monkeypatch.setattr(os, "utime", refuse)

    return start


def test_a_read_only_cache_serves_what_it_holds(tmp_path, read_only, cli):
    shards = Cache(tmp_path, IDENTITY, "m", [1]).shards
    shards.put(KEY, b"value")
    shards.flush()
    next(tmp_path.glob("*/model.json")).unlink()
    read_only()
    assert locate(Checkpoint(id=str(ROOT / "tests/first_release/study/model")), tmp_path).weights
    shards = Cache(tmp_path, IDENTITY, "m", [1]).shards
    assert shards.get(KEY) == b"value"
    shards.flush()
    shards.put(b"n" * 16, b"new")
    with pytest.raises(UserError, match=f"cache {tmp_path}.* Make it writable"):
        shards.flush()
    code, _, error = cli("cache", "prune", "--cache", tmp_path, "--unused-days", 0)
    assert code == 1 and "permissions" in error and "Traceback" not in error


def test_a_folder_that_cannot_be_written_is_named(tmp_path, read_only):
    read_only()
    with pytest.raises(UserError, match=f"Cannot save to {tmp_path}"):
        Results.open(STUDY).save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_the_users_files_in_a_cache_are_neither_pruned_nor_discarded(tmp_path, cli):
    shards = Cache(tmp_path, IDENTITY, "m", [1]).shards
    shards.put(KEY, b"value")
    shards.flush()
    [folder] = tmp_path.iterdir()
    (tmp_path / "weights").mkdir()
    mine = [folder / "probe.safetensors", folder / "download.partial"]
    mine += [tmp_path / "weights/model.json", tmp_path / "weights/model.safetensors"]
    for path in mine:
        path.write_text('{"id": "mine"}')
        os.utime(path, (0, 0))
    assert cli("cache", "prune", "--cache", tmp_path, "--unused-days", 0)[0] == 0
    assert Shards(folder).get(KEY) is None and all(path.exists() for path in mine)
