"""The methods paragraph says how the answers were got."""

import re
from pathlib import Path

import pytest

import roleprobe
from roleprobe.report.pages import methods_paragraph
from roleprobe.report.text import ReportText

ROOT = Path(__file__).parents[2]
STUDY = roleprobe.Results.open(ROOT / "results/published/facts")
WAYS = {"forced choice", "greedy reply", "decoded greedily", "teacher forcing"}


def methods(forced_choice=False, is_open=False, **facts):
    role_set = {
        "roles": [STUDY.provenance["role_set"]["roles"][0] | {"forced_choice": forced_choice}]
    }
    diagnostics = STUDY.tables["diagnostics"]
    if is_open:
        diagnostics = diagnostics.query("measure != 'chance_error_rate'")
    provenance = STUDY.provenance | {"role_set": role_set} | facts
    return methods_paragraph(
        ReportText(STUDY.tables | {"diagnostics": diagnostics}, provenance), None
    )


@pytest.mark.parametrize(
    ("study", "said"),
    [
        ({"forced_choice": True}, {"forced choice"}),
        ({}, {"greedy reply"}),
        ({"is_open": True}, {"decoded greedily"}),
        ({"logged_answers": "all"}, {"teacher forcing"}),
        ({"logged_answers": "some"}, {"teacher forcing", "greedy reply"}),
    ],
)
def test_it_names_only_the_way_that_was_taken(study, said):
    text = methods(**study)
    assert {way for way in WAYS if way in text} == said
    assert not re.search(r"\n.| [.,]|\.[A-Z][a-z]|  ", text)


def test_it_gives_the_prefills_that_the_run_chose():
    assert "prefill" not in methods(chosen_prefills={})
    text = methods(chosen_prefills={"generator": "Answer:", "own_answer": "Answer:"})
    assert "“Answer:” was chosen for generator, own_answer" in text
