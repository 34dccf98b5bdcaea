"""A report says how the replies were written, and how many were cut off."""

from pathlib import Path

import pandas as pd
import pytest

import roleprobe
from roleprobe.report.pages import methods_paragraph
from roleprobe.report.text import ReportText

STUDY = roleprobe.Results.open(Path(__file__).parents[2] / "results/published/facts")
SERVER = {"model": "/home/me/m", "token_ids": False, "tokens": 400, "same": 380, "shortfall": 0.012}


def report(generator=None, measures=None, **facts):
    own = STUDY.provenance["role_set"]["roles"][0] | {"forced_choice": False} | (generator or {})
    values = STUDY.tables["diagnostics"].set_index("measure")["value"].to_dict() | (measures or {})
    diagnostics = pd.DataFrame(values.items(), columns=["measure", "value"])
    provenance = STUDY.provenance | {"role_set": {"roles": [own]}} | facts
    return ReportText(STUDY.tables | {"diagnostics": diagnostics}, provenance)


def test_the_methods_give_the_sampling_and_the_servers_agreement():
    sampling = {"temperature": 0.6, "top_p": 0.95, "samples": 5, "reasoning_tokens": 900}
    text = methods_paragraph(report(sampling), None)
    assert "greedy" not in text and "server" not in text
    assert "temperature 0.6, top-p 0.95 (seed 0); the first of 5 samples was its answer." in text
    served = report(sampling, servers=[SERVER])
    for text in (methods_paragraph(served, None), served.behaviour):
        assert "Of 400 tokens" in text and "380 were" in text and "tokenised again" in text
        assert "/home" not in text and "  " not in text


@pytest.mark.parametrize(("cut_off", "is_said"), [(50, False), (51, True)])
def test_a_verdict_says_when_most_replies_were_cut_off(cut_off, is_said):
    counts = {"questions": 100, "generator_cut_off": cut_off, "verifier_cut_off": 2 * cut_off}
    found = report(measures=counts)
    assert found.verdict.sentence.startswith("Most replies (51 of 100) were cut off") == is_said
    assert ("before its reasoning had ended" in found.verdict.sentence) == is_said
    assert f"{cut_off} were cut off" in found.behaviour
    assert f"reached the budget {2 * cut_off} times" in found.behaviour
