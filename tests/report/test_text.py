"""The report's links to its glossary, and what it says about the paper."""

import html
import re

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from roleprobe.report import paper
from roleprobe.report.glossary import TERMS, linked
from roleprobe.report.numbers import with_interval
from roleprobe.report.paper import FINDINGS, agreement

LINK = r'<a class="term" href="#term-([a-z-]+)">(.*?)</a>'


def test_the_first_mention_of_a_term_is_its_link():
    text = "The self-verifier's probes: the ceiling's margin over chance; the verifier's probe."
    assert re.findall(LINK, linked(text)) == [
        ("self-verifier", "self-verifier"),
        ("probe", "probes"),
        ("ceiling", "ceiling"),
        ("margin-over-chance", "margin over chance"),
        ("verifier", "verifier"),
    ]
    assert not re.findall(LINK, linked("its margin and entropy, a shared axis, forced_role"))
    for term in TERMS:
        assert re.findall(LINK, linked(term.name)) == [(term.anchor, term.name)]


@given(st.lists(st.sampled_from([*(term.name for term in TERMS), *"<>&\"' ", "<b>", "&amp;"])))
def test_linked_text_stays_text(parts):
    shown = re.sub(LINK, r"\2", linked(text := "".join(parts)))
    assert "<" not in shown and html.unescape(shown) == text


def test_backticks_mark_code():
    assert linked("Set `probe.C` to `<1`.") == "Set <code>probe.C</code> to <code>&lt;1</code>."


def test_zero_has_no_minus_sign():
    assert with_interval(-0.0001, -0.002, -0.0004, "+.3f") == "+0.000 (-0.002 to +0.000)"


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
