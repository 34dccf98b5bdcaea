"""The report's links to its glossary, and what it says about the paper."""

import html
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.report import paper
from roleprobe.report.beside_the_paper import FINDINGS, agreement, two_readings
from roleprobe.report.glossary import TERMS, linked

LINK = r'<a class="term" href="#term-([a-z-]+)">(.*?)</a>'


def test_the_first_mention_of_a_term_is_its_link():
    text = "The self-verifier's probes keep 5% of the ceiling's margin; the verifier's probe none."
    assert re.findall(LINK, linked(text)) == [
        ("self-verifier", "self-verifier"),
        ("probe", "probes"),
        ("ceiling", "ceiling"),
        ("margin-over-chance", "margin"),
        ("verifier", "verifier"),
    ]
    assert not re.findall(LINK, linked("its margin and entropy, a shared axis, forced_role"))
    for term in TERMS:
        assert re.findall(LINK, linked(term.name)) == [(term.anchor, term.name)]


@given(st.lists(st.sampled_from([*(term.name for term in TERMS), *"<>&\"' ", "<b>", "&amp;"])))
def test_linked_text_stays_text(parts):
    shown = re.sub(LINK, r"\2", linked(text := "".join(parts)))
    assert "<" not in shown and html.unescape(shown) == text


def plain_table(**changed):
    """The paper's own numbers. It gives the gap no interval."""
    texts = paper.NUMBERS | {"gap": "0.143 (0.11 to 0.17)"}
    rows = {name: [*map(float, re.findall(r"[\d.]+", texts[name]))] for name in FINDINGS} | changed
    table = pd.DataFrame(rows, index=["value", "low", "high"]).T
    return table.reset_index(names="signal").assign(layer=16)


def test_the_paper_agrees_with_itself():
    [sentence] = agreement(plain_table())
    assert sentence.startswith("As in the paper") and sentence.count(" is ") == 4


def test_a_finding_fails_only_where_the_interval_excludes_it():
    sentences = agreement(plain_table(reverse=[0.6, 0.58, 0.62], transfer_best=[0.48, 0.42, 0.55]))
    assert sentences[1:] == [
        "Against the paper, generator → verifier is above 0.5.",
        "The paper finds that the best transfer is above 0.5, which this run does not show.",
    ]


@pytest.mark.parametrize("ceiling_low", [0.7, 0.49])
def test_the_two_readings_are_set_side_by_side(ceiling_low):
    verdict = {"transfer": 0.7, "layer": 20, "ceiling_low": ceiling_low}
    verdict |= {"share": 0.8, "share_low": 0.7, "share_high": 0.9}
    sweep = {"train_role": ["verifier", "verifier", "generator"], "test_role": "generator"}
    sweep |= {"auc": [0.6, 0.7, 0.9], "auc_pooled": [0.603, 0.58, 0.5]}
    tables = {"verdict": pd.DataFrame([verdict]), "layer_sweep": pd.DataFrame(sweep)}
    text = " ".join(two_readings(tables | {"paper": plain_table()}))
    assert "at 0.603 (layer 16), and the verdict at 0.700 (layer 20)" in text
    assert (f"a share of {paper.SHARE} against 80% (70% to 90%)" in text) == (ceiling_low > 0.5)
    assert text.endswith("by up to 0.120.")
