"""The published result follows from its scores, and the README says what it says."""

import json
import re

import pandas as pd
import pytest
from project import ROOT
from recompute import assert_controls_follow_from_scores, assert_tables_follow_from_scores

from roleprobe import Results
from roleprobe.planning.config import load_config_files
from roleprobe.report import paper
from roleprobe.report.numbers import with_interval

PUBLISHED = ROOT / "results/published"


@pytest.mark.slow
def test_the_tables_follow_from_the_scores():
    assert_tables_follow_from_scores(PUBLISHED)
    assert_controls_follow_from_scores(PUBLISHED)


def test_it_is_the_whole_study_that_its_config_describes():
    scores = pd.read_parquet(PUBLISHED / "scores.parquet")
    assert scores["question_id"].nunique() == 1000
    assert set(scores["train_role"]) == {"generator", "verifier", "self_verifier"}
    assert pd.read_csv(PUBLISHED / "tables/controls.csv")["auc"].notna().all()

    config = load_config_files([PUBLISHED / "config.yaml"])
    provenance = json.loads((PUBLISHED / "provenance.json").read_text())
    assert provenance["model_revision"] == config.models[0].revision
    for section in ("probe", "bootstrap"):
        ran = provenance["config"][section]
        assert ran.items() <= getattr(config, section).model_dump(mode="json").items()


def test_it_is_small_and_holds_no_question_or_activation():
    files = [path for path in PUBLISHED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 10_000_000
    assert {path.suffix for path in files} <= {
        *(".md", ".yaml", ".json", ".csv", ".png", ".pdf", ".parquet")
    }
    for path in PUBLISHED.rglob("*.parquet"):
        scores = pd.read_parquet(path)
        assert set(scores["candidate"]) == set("ABCD")
        assert scores["question_id"].str.fullmatch("[0-9a-f]+").all()
        others = set(scores) - {"candidate", "question_id", "control", "train_role", "test_role"}
        assert others == {"layer", "fold", "label", "score"}


def test_the_readme_and_the_summary_agree_with_the_tables():
    readme = " ".join((ROOT / "README.md").read_text().split())
    summary = (PUBLISHED / "summary.md").read_text()
    report = Results.open(PUBLISHED)
    assert report.verdict.sentence in readme and report.verdict.sentence in summary

    headline = report.tables["headline"].set_index("signal")
    for signal in (
        *("within_verifier", "within_generator", "reverse"),
        *("transfer_selected", "transfer_best", "transfer_matched"),
    ):
        ours = with_interval(*headline.loc[signal, ["value", "low", "high"]])
        assert f"| {ours} | {paper.NUMBERS.get(signal, '')}".rstrip() in readme
        assert ours in summary

    result = readme.split("## The result")[1].split("## Limits")[0]
    for quoted in re.findall(r"[-+]?\d\.\d{3} \([^)]+ to [^)]+\)", result):
        assert quoted in summary
