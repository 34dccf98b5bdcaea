"""Every finding follows from a study's stored scores."""

import shutil

import pandas as pd
import pytest
import recompute
from project import ROOT

import roleprobe
from benchmarks.ladder_worlds import WORLDS
from roleprobe.findings.names import FROM_SCORES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("undrawn")]
PROBE = {"folds": 3, "C": 1e-3, "repeats": 2}


@pytest.fixture(scope="module")
def found():
    sample = WORLDS["belief"].sample(200, 0, [5, 6])
    return roleprobe.compare_roles(sample, PROBE, {"resamples": 400, "seed": 7}, cores=1)


@pytest.fixture
def study(found, tmp_path):
    found.save(tmp_path / "study", activations=False)
    return tmp_path / "study"


def test_the_tables_equal_a_count_with_pandas(study):
    recompute.assert_the_sides_follow_from_scores(study)
    recompute.assert_the_ladder_follows_from_scores(study)
    recompute.assert_controls_follow_from_scores(study)


def test_the_scores_give_every_finding_again_and_saving_loses_no_file(found, study, tmp_path):
    shutil.copytree(study, kept := tmp_path / "kept", ignore=shutil.ignore_patterns(".*"))
    for name in set(FROM_SCORES) - {"verdict"}:
        (kept / "tables" / f"{name}.csv").unlink()
    (kept / "tables/verdict.csv").write_text("verdict,questions\nshared,200\n")
    again = roleprobe.recompute(kept)
    for name, table in found.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table, obj=name)
    again.save(tmp_path / "again")
    for path in [*study.glob("*/*.*"), study / "scores.parquet"]:
        assert (tmp_path / "again" / path.relative_to(study)).is_file()
    assert roleprobe.Results.open(tmp_path / "again").verdict.sentence == found.verdict.sentence


def test_scores_without_their_rows_give_the_same_values_and_say_what_is_missing(found, study):
    """As version 0.2 stored them."""
    shutil.copytree(study, old := study.with_name("old"), ignore=shutil.ignore_patterns(".*"))
    (old / "controls/rows.parquet").unlink()
    again = roleprobe.recompute(old).tables
    for name in ("sides", "ladder", "headline"):
        pd.testing.assert_frame_equal(again[name], found.tables[name], atol=0.01, obj=name)
    assert list(again["shortcuts"]["shortcut"]) == ["letter", "confidence"]
    assert "no subjects" in again["warnings"].set_index("warning").loc["old_scores", "message"]
    (old / "controls/scores.parquet").unlink()
    with pytest.raises(roleprobe.UserError, match=r"controls/scores\.parquet"):
        roleprobe.recompute(old)


@pytest.mark.parametrize("release", ["first_release", "second_release"])
def test_a_releases_study_gets_todays_findings_and_keeps_the_rest(release, tmp_path):
    folder = ROOT / "tests" / release / "study/results/sums/tiny"
    old = roleprobe.Results.open(folder).tables
    roleprobe.recompute(folder).save(tmp_path / "new")
    new = roleprobe.Results.open(tmp_path / "new").tables
    assert set(new) == {*old, "sides", "ladder", "shortcuts", "paper"}
    recompute.assert_the_ladder_follows_from_scores(tmp_path / "new")
    recompute.assert_the_plain_table_follows_from_scores(tmp_path / "new")
    values = [
        t["headline"].set_index("signal")["value"].drop("transfer_verdict", errors="ignore")
        for t in (old, new)
    ]
    pd.testing.assert_series_equal(values[0], values[1][values[0].index])
    assert "sides_with_model" in set(new["sides"]["measure"])
    if release == "second_release":
        recompute.assert_the_causal_effects_follow_from_outcomes(tmp_path / "new")
        assert list(new["causal"]["plain_effect"]) == pytest.approx(list(old["causal"]["effect"]))
