"""A save replaces only what roleprobe wrote, and leaves one whole study."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import ROOT

from docs.publish import publish
from roleprobe import Activations, Results, UserError
from roleprobe.files.ownership import replacing, written_in
from roleprobe.files.swap import recover

FIRST, SECOND = (
    ROOT / f"tests/{name}_release/study/results/sums/tiny" for name in ("first", "second")
)
MANIFEST = ".roleprobe.json"
# The first are never in the way, the rest can be.
BESIDE = ("notes.txt", "monitor/alerts.py", "activations/big/run.npy", "tables/mine.csv")
BESIDE += ("answers/mine.parquet", "activations/generator/layer9.parquet", "figures/figure_1.png")
IN_THE_WAY = ("summary.md", "questions.parquet", "provenance.json", "tables/verdict.csv")
IN_THE_WAY += ("monitor/monitor.json", "activations/generator/layer1.parquet", "controls")


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def small(value, layer=1):
    rows, roles = {"question_id": ["a", "b"], "label": [0, 1]}, ("generator", "verifier")
    vectors = {role: {layer: [[value], [0]]} for role in roles}
    return Activations(dict.fromkeys(roles, rows), vectors)


@contextmanager
def failing_at(step):
    """Every file is renamed into its place, so this reaches each point of a save."""
    replace, calls = os.replace, count()

    def fragile(*paths):
        if next(calls) == step:
            raise KeyboardInterrupt
        replace(*paths)

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(os, "replace", fragile)
        yield


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each release's study, as `save` writes it."""
    folders = {study: tmp_path_factory.mktemp("saved") for study in (FIRST, SECOND)}
    for study, folder in folders.items():
        Results.open(study).save(folder)
    return folders


@pytest.fixture
def out(saved, tmp_path):
    return shutil.copytree(saved[SECOND], tmp_path / "out")


@pytest.mark.slow
@given(
    beside=st.dictionaries(st.sampled_from(BESIDE), st.binary(max_size=8)),
    in_the_way=st.none() | st.none() | st.sampled_from(IN_THE_WAY),
    holds_a_study=st.booleans(),
    step=st.integers(0, 150),
)
def test_no_foreign_file_is_lost_wherever_a_save_fails(
    saved, beside, in_the_way, holds_a_study, step
):
    with TemporaryDirectory() as name:
        folder = Path(name)
        put(folder, held(saved[SECOND]) if holds_a_study else {})
        if in_the_way:
            shutil.rmtree(folder / in_the_way, ignore_errors=True)
        put(folder, beside | ({in_the_way: b"mine"} if in_the_way else {}))
        expected = held(folder)
        if in_the_way:
            with pytest.raises(UserError, match=in_the_way):
                Results.open(FIRST).save(folder)
        else:
            with failing_at(step):
                Results.open(FIRST).save(folder)
                expected = beside | held(saved[FIRST])
        assert held(folder) == expected


def test_a_kill_at_any_point_of_a_save_or_of_its_undoing_leaves_one_whole_study(tmp_path):
    folder, replace, moments = tmp_path / "out", os.replace, []

    def remembering(*paths):
        moments.append(held(folder))
        replace(*paths)

    small(1).save(folder)
    put(folder, {"activations/mine.txt": b"mine"})
    old = held(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", remembering)
        small(2, layer=3).save(folder)
        # The last move has not happened yet at the last moment, so this undoes the most.
        shutil.rmtree(folder)
        put(folder, moments[-1])
        recover(folder)
    assert len(moments) > 10
    for moment in moments:
        shutil.rmtree(folder)
        put(folder, moment)
        assert len({path.name for path in folder.glob("activations/*/*.parquet")}) <= 1
        assert Activations.open(folder).layer("verifier", 1)[1].max() == 1
        assert {name: held(folder)[name] for name in old} == old
        small(1).save(folder)
        assert held(folder) == old


KILLED = """
import os, signal, sys
from pathlib import Path
from roleprobe.files.ownership import replacing

with replacing(Path(sys.argv[1]), ["a", "b"]) as staged:
    for name in "ab":
        (staged / name).write_text("new")
    replace = os.replace
    os.replace = lambda old, new: (
        os.kill(os.getpid(), signal.SIGKILL) if old == staged / "b" else replace(old, new)
    )
"""


@pytest.mark.parametrize("edit", [b"", b" and mine"])
def test_a_killed_process_is_undone_but_for_what_the_user_has_since_edited(tmp_path, edit):
    with replacing(tmp_path, ["a", "b"]) as staged:
        put(staged, {"a": b"old", "b": b"old"})
    before = held(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGKILL
    put(tmp_path, {"a": (tmp_path / "a").read_bytes() + edit})
    recover(tmp_path)
    assert held(tmp_path) == before | ({"a": b"new and mine"} if edit else {})


def test_saves_at_the_same_time_leave_one_of_them(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: small(value, value).save(tmp_path / "out"), range(1, 13)))
    [layer] = (found := Activations.open(tmp_path / "out")).layers
    assert [found.layer(role, layer)[1].max() for role in found.roles] == [layer, layer]


@pytest.mark.parametrize("study", [FIRST, SECOND])
def test_every_file_of_a_release_is_known_and_saved(study, saved):
    names = {name for name in held(study) if not name.endswith(".snakemake_timestamp")}
    assert written_in(study) == names
    assert names <= set(held(saved[study]))


def test_what_a_release_saved_is_replaced_and_the_users_files_stay(saved, tmp_path):
    folder = shutil.copytree(SECOND, tmp_path / "out", ignore=shutil.ignore_patterns(".*"))
    provenance = (folder / "provenance.json").read_bytes().replace(b'"variant":', b'"title":')
    mine = dict.fromkeys(BESIDE, b"mine")
    put(folder, mine | {"provenance.json": provenance})
    summary = (folder / "summary.md").read_bytes()
    put(folder, {"summary.md": summary + b"My notes.\n"})
    with pytest.raises(UserError, match=r"summary\.md"):
        Results.open(FIRST).save(folder)
    put(folder, {"summary.md": summary})
    Results.open(FIRST).save(folder)
    assert held(folder) == held(saved[FIRST]) | mine
    opened = Results.open(folder)
    assert opened.activations.layers == [1, 2] and not {"mine", "causal"} & set(opened.tables)


def test_a_releases_table_name_proves_nothing_by_itself(tmp_path):
    put(tmp_path, {"tables/verdict.csv": (SECOND / "tables/verdict.csv").read_bytes()})
    with pytest.raises(UserError, match=r"verdict\.csv was not written by roleprobe"):
        Results.open(FIRST).save(tmp_path)


def test_an_edited_file_that_would_be_stale_is_kept(out):
    put(out, {"tables/causal.csv": b"mine\n"})
    with pytest.raises(UserError, match=r"causal\.csv has changed"):
        Results.open(FIRST).save(out)


@pytest.mark.parametrize("name", ["summary.md", "activations", "tables"])
def test_nothing_is_written_or_removed_through_a_link(out, tmp_path, name):
    (out / name).symlink_to((out / name).rename(tmp_path / name))
    before = held(tmp_path)
    with pytest.raises(UserError, match=name):
        Results.open(FIRST).save(out)
    assert held(tmp_path) == before and (out / name).is_symlink()


def test_a_hard_link_keeps_what_it_held(out, tmp_path):
    os.link(out / "activations/generator/layer1.parquet", linked := tmp_path / "linked")
    before = linked.read_bytes()
    Results.open(FIRST).save(out)
    assert linked.read_bytes() == before and linked.stat().st_nlink == 1


@pytest.mark.parametrize("activations", [True, False])
def test_results_are_saved_onto_their_own_folder(out, activations):
    before, results = held(out), Results.open(out)
    results.save(out, activations)
    assert held(out) == before and len(results.questions) == 36


def test_results_whose_folder_was_replaced_do_not_read_the_new_study(out, tmp_path):
    results = Results.open(out)
    Results.open(FIRST).save(out)
    for use in (lambda: results.scores, lambda: results.save(tmp_path / "backup")):
        with pytest.raises(UserError, match="another study than was opened"):
            use()


def test_activations_whose_folder_was_replaced_do_not_read_the_new_ones(tmp_path):
    small(1).save(tmp_path)
    opened = Activations.open(tmp_path)
    small(2).save(tmp_path)
    with pytest.raises(UserError, match="other activations than were opened"):
        opened.layer("generator", 1)


def test_results_and_activations_of_two_studies_never_share_a_folder(out, tmp_path):
    with pytest.raises(UserError, match="may not match"):
        small(1).save(out)
    small(1).save(tmp_path / "other")
    with pytest.raises(UserError, match="another study's activations"):
        Results.open(out).save(tmp_path / "other", activations=False)
    before = held(out)
    Activations.open(SECOND).save(out)
    assert held(out) == before


def test_the_users_layer_beside_saved_activations_is_not_read(tmp_path):
    put(tmp_path, dict.fromkeys((*BESIDE, "provenance.json"), b"mine"))
    small(1).save(tmp_path)
    assert Activations.open(tmp_path).layers == [1]


def test_a_manifest_names_nothing_outside_its_folder(out):
    put(out, {MANIFEST: (out / MANIFEST).read_bytes().replace(b'"summary', b'"../summary')})
    with pytest.raises(UserError, match="outside the folder"):
        Results.open(FIRST).save(out)


@pytest.mark.parametrize("name", ["summary.md", "monitor/monitor.json", ""])
def test_analyze_refuses_before_it_computes(name, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("roleprobe.analyze.compare_roles", lambda *_, **__: pytest.fail("ran"))
    put(tmp_path, {f"out/{name}": b"mine"})
    code, _, error = cli("analyze", FIRST, "--out", tmp_path / "out")
    assert code == 1 and str(tmp_path / "out" / name) in error and "Traceback" not in error


def test_publishing_replaces_the_last_study_alone(out, tmp_path):
    mine, public = {"tables/mine.csv": b"mine", "figures/figure_1.png": b"mine"}, tmp_path / "pub"
    pd.DataFrame({"question": ["private"]}).to_csv(out / "tables/private.csv")
    put(public, mine)
    publish(out, public)
    assert "tables/causal.csv" in held(public) and "tables/private.csv" not in held(public)
    publish(FIRST, public)
    assert "tables/causal.csv" not in held(public) and mine.items() <= held(public).items()
    put(public, {"summary.md": b"mine"})
    with pytest.raises(UserError, match=r"summary\.md"):
        publish(out, public)
