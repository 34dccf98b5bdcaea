"""Results follow from content, whatever has become of file times and Snakemake's records."""

import os
import shutil

import pytest
from project import STUDY, STUDY_TABLES

pytestmark = pytest.mark.slow
FIGURE = f"{STUDY}/figures/figure_main.png"


def make_all_files_equally_old(project):
    for path in project.folder.rglob("*"):
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("lost", [".snakemake", ".snakemake/metadata"])
def test_lost_records_rerun_what_changed_and_no_more(project, lost):
    shutil.rmtree(project.folder / lost)
    assert not project.planned()
    project.amend("probe", pca=4)
    planned = project.planned()
    assert {"probe", "tables", "figures", "summary"} <= planned and "extract" not in planned


def test_a_change_counts_whatever_snakemake_is_told_to_watch(project):
    project.amend("bootstrap", resamples=50)
    assert "bootstrap" in project.planned("--rerun-triggers", "mtime")


def test_a_copy_with_one_table_rebuilt_gets_new_figures(project):
    old = (project.folder / FIGURE).read_bytes()
    project.amend("probe", pca=4)
    project.run(STUDY_TABLES[0])
    make_all_files_equally_old(project)
    planned = project.planned()
    assert {"figures", "summary", "html_report", "scores"} <= planned and "probe" not in planned
    project.run(FIGURE)
    assert (project.folder / FIGURE).read_bytes() != old


@pytest.mark.parametrize(
    ("path", "rule"),
    [
        (STUDY_TABLES[0], "tables"),
        (f"{STUDY}/monitor/monitor.json", "monitor"),
        (f"{STUDY}/activations/generator/layer2.parquet", "activations"),
    ],
)
def test_a_result_that_was_replaced_is_made_again(project, path, rule):
    file = project.folder / path
    file.write_bytes(file.read_bytes().replace(b"a", b"b"))
    make_all_files_equally_old(project)
    assert rule in project.planned()


def test_deleted_intermediate_files_are_made_only_when_needed(project):
    shutil.rmtree(project.folder / "work/studies")
    assert not project.planned()
    project.amend("bootstrap", resamples=50)
    assert "probe" in project.planned()


def test_files_without_receipts_are_made_again_from_the_cache(project):
    """As in a folder that version 0.1 built."""
    shutil.rmtree(project.folder / "work/receipts")
    run = project.run(*STUDY_TABLES)
    assert (run.rules["extract"], run.rules["probe"], run.prompts) == (1, 3, 0)
