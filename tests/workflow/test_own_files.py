"""A run replaces only what roleprobe wrote, and leaves one whole study."""

import shutil

import pytest
from project import STUDY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["results/index.html", f"{STUDY}/summary.md"])
def test_a_file_of_the_users_in_an_outputs_place_stops_the_first_run(fresh, name):
    (mine := fresh.folder / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    run = fresh.run(succeeds=False)
    assert f"{name} was not written by roleprobe" in run.log and not run.rules
    assert mine.read_text() == "mine"


def test_a_file_of_the_users_in_a_monitors_folder_is_not_deleted(project):
    (mine := project.folder / STUDY / "monitor/alerts.py").write_text("mine")
    assert "monitor/alerts.py was not written" in project.run(succeeds=False).log
    assert mine.read_text() == "mine"


def test_a_folder_without_its_work_is_still_the_workflows(project):
    shutil.rmtree(project.folder / "work")
    for target in ("work/questions/sums.parquet", "work/models/tiny.json"):
        assert project.run(target).rules
