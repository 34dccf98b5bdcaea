"""Over random tables, a sentence says what its intervals support, and no more."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roleprobe
from roleprobe.files.csv_files import as_stored
from roleprobe.report.pages import summary_page

ROOT = Path(__file__).parents[2]
STEPS = ("wording", "site", "role", "label", "timing")
FEATURES = {"letter": "chosen letter", "subject": "subject", "length": "prompt's length"}
PUBLISHED = roleprobe.Results.open(ROOT / "results/published")


def interval(random, name, least, most, width, missing=0.0):
    value = math.nan if random.random() < missing else random.uniform(least, most)
    low, high = value + random.uniform(0, width, 2) * [-1, 1]
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def random_ladder(random):
    kept = [step for step in STEPS if random.random() < 0.85] * (random.random() < 0.9)
    rows = [{"step": step} | interval(random, "loss", -0.1, 0.4, 0.1, 0.1) for step in kept]
    for row in rows:
        lesser = [other["step"] for other in rows if other["loss_high"] < row["loss_low"]]
        start = "verifier_at_candidate" if "site" in kept else "verifier"
        row |= {"exceeds": " ".join(lesser), "chosen": True, "from_role": start}
    columns = ["step", "loss", "loss_low", "loss_high", "exceeds", "chosen", "from_role"]
    return pd.DataFrame(rows, columns=columns)


def random_tables(seed):
    """The flags follow from the intervals, by the rules of docs/results.md."""
    random = np.random.default_rng(seed)
    ladder = random_ladder(random)
    lost = ladder[ladder["loss_low"] > 0.05].sort_values("loss", ascending=False)
    row = dict(PUBLISHED.tables["verdict"].iloc[0]) | {"obstacles": " ".join(lost["step"])}
    row |= interval(random, "ceiling", 0.5, 0.9, 0.1) | interval(random, "share", 0, 1.1, 0.2)
    row |= interval(random, "sides_with_model", 0.2, 0.8, 0.15, 0.1)
    no_outputs = float(random.random() < 0.15)
    row |= interval(random, "outputs", 0.45, 0.9, 0.1, no_outputs)
    for gain in ("gain", "verifier_gain"):
        row |= interval(random, gain, -0.02, 0.05, 0.03, no_outputs)
    tried = ["outputs", "text", "samples"][: 0 if no_outputs else random.integers(1, 4)]
    row |= {"rivals": " ".join(tried), "rival": random.choice(tried or [""])}
    row |= interval(random, "rival_auc", 0.45, 0.9, 0.1, no_outputs)
    row |= interval(random, "rival_lead", -0.02, 0.05, 0.03, len(tried) < 2)
    row["judges_well"] = random.random() < 0.8
    sides = {"model": row["sides_with_model_low"] > 0.5, "key": row["sides_with_model_high"] < 0.5}
    row["sides_with"] = next((s for s in sides if sides[s] and row["judges_well"]), "unknown")
    verdicts = {
        "no_signal": random.random() < 0.1,
        "inconclusive": row["ceiling_low"] <= 0.5,
        "shared": row["share_low"] >= 0.75,
        "role_bound": row["share_high"] <= 0.25,
        "partly_shared": row["share_low"] > 0.1 and row["share_high"] < 0.9,
    }
    row["verdict"] = next((name for name, holds in verdicts.items() if holds), "inconclusive")
    row |= {"roles_without_signal": "verifier", "inverted": random.random() < 0.2}
    row["depends_on_layer"] = random.random() < 0.3
    kinds = dict(zip([*FEATURES, "confidence"], random.integers(4, size=4), strict=True))
    for kind, column in enumerate(("shortcuts", "partial_shortcuts")):
        row[column] = " ".join(name for name in kinds if kinds[name] == kind)
    needed = [2400, 1200, random.choice([9000, math.nan])]
    if row["verdict"] != "inconclusive" or row["depends_on_layer"] or random.random() < 0.2:
        needed = [math.nan] * 3
    ends = ("", "_low", "_high")
    row |= {f"questions_needed{end}": n for end, n in zip(ends, needed, strict=True)}
    diagnostics = PUBLISHED.tables["diagnostics"]
    if random.random() < 0.3:
        diagnostics = diagnostics.query("measure != 'chance_error_rate'")
    changed = {"verdict": as_stored(pd.DataFrame([row])), "ladder": as_stored(ladder)}
    return PUBLISHED.tables | changed | {"diagnostics": diagnostics}


studies = st.integers(0, 2**32).map(random_tables)


@settings(max_examples=150)
@given(studies)
def test_a_sentence_names_only_what_its_interval_supports(tables):
    verdict, ladder = roleprobe.Verdict.of(tables), tables["ladder"].set_index("step")
    found = tables["verdict"].iloc[0]
    for sentence in (verdict.sentence, verdict.why, verdict.worth):
        assert sentence[0].isupper() and sentence.endswith(".") and ". " not in sentence
    assert not re.search(r"\bknow|\bnan\b|\binf\b|<NA>|-0\.0+\b", repr(verdict))

    named = re.findall(r"\((\w+): ", verdict.why)
    assert sorted(named) == sorted(ladder.index[ladder["loss_low"] > 0.05])
    losses = ladder.loc[named]
    is_ranked = len(named) > 1 and losses["loss_low"].max() > sorted(losses["loss_high"])[-2]
    assert (", and less when" in verdict.why) == is_ranked
    if is_ranked:
        assert named.pop(0) == losses["loss"].idxmax()
    assert named == sorted(named, key=STEPS.index)
    assert ("token too" in verdict.why) == ("role" in losses.index and "site" not in ladder.index)

    low, high = found["sides_with_model_low"], found["sides_with_model_high"]
    has_a_side = found["judges_well"]
    assert verdict.why.startswith("The probe sides with the model") == (has_a_side and low > 0.5)
    assert verdict.why.startswith("The probe sides with the answer") == (has_a_side and high < 0.5)
    is_open = "chance_error_rate" not in set(tables["diagnostics"]["measure"])
    assert ("who wrote them" in verdict.why) == (is_open and "less wrong" in verdict.why)

    gains = [found["gain_low"] > 0, found["verifier_gain_low"] > 0]
    assert verdict.worth.startswith("Yes") == any(gains)
    assert verdict.worth.count(" adds ") == sum(gains)
    assert ("only rival" in verdict.worth) == (found["rivals"] == "outputs")
    assert ("the text" in verdict.worth) == (found["rival"] in ("text", "samples"))
    assert ("samples" in verdict.worth) == (found["rival"] == "samples")


@settings(max_examples=100)
@given(studies)
def test_caveats_and_advice_follow_from_the_numbers(tables):
    verdict, found = roleprobe.Verdict.of(tables), tables["verdict"].iloc[0]
    whole, part = (str(found[name]).split() for name in ("shortcuts", "partial_shortcuts"))
    has_share = verdict.name != "no_signal" and found["ceiling_low"] > 0.5
    assert ("%" in verdict.sentence) == has_share
    assert ("depends on the layer" in verdict.sentence) == (has_share and found["depends_on_layer"])
    for name, words in FEATURES.items():
        assert (words in verdict.sentence) == (has_share and name in whole + part)
        explains = re.search(f"{words}[^;]* explains the transfer away", verdict.sentence)
        assert bool(explains) == (has_share and name in whole)
    assert "confidence" not in verdict.sentence
    assert ("most of what transfers" in verdict.worth) == ("confidence" in whole)
    assert ("part of what transfers" in verdict.worth) == ("confidence" in part)

    advice = verdict.advice
    assert ("2,400 questions" in advice) == pd.notna(found["questions_needed"])
    assert "questions" not in advice or not found["depends_on_layer"]
    gains = found["gain_low"] > 0 or found["verifier_gain_low"] > 0
    assert ("together with" in advice) == gains
    leads = found["rival_lead_low"] > 0 and found["rival"] != "outputs"
    dearer = leads and (gains or found["rival_auc_low"] > 0.5)
    assert ("the text" in advice) == dearer
    plain = not gains and not dearer and found["outputs_low"] > 0.5
    assert ("Use the output's confidence" in advice) == plain
    if "trained on judging" in advice:
        assert found["verifier_gain_low"] > 0 or (verdict.name == "shared" and whole == ["nan"])


@settings(max_examples=10)
@given(studies, st.integers(0, 40))
def test_the_summary_has_at_most_800_words(tables, count):
    messages = [f"Warning {n} {'has many words ' * 15}" for n in range(count)]
    tables["warnings"] = pd.DataFrame({"warning": ["at_chance"] * count, "message": messages})
    tables["causal"] = roleprobe.Results.open(
        ROOT / "tests/second_release/study/results/sums/tiny"
    ).tables["causal"]
    page = summary_page("A study", tables, PUBLISHED.provenance, {})["summary.md"].decode()
    assert len(page.split()) <= 800 and "causal test" in page
    answers = roleprobe.Verdict.of(tables).answers
    assert re.findall(r"^\*\*(.*)\*\* (.*)", page, re.M) == list(answers.items())
    shown, untold = page.count("Warning.** Warning"), re.findall(r"has (\d+) more", page)
    assert shown + sum(map(int, untold)) == count and shown >= min(count, 2)
    assert ("First mend" in page) == (count > 0)


@pytest.mark.parametrize("release", ["first", "second"])
def test_an_earlier_releases_verdict_has_a_sentence(release):
    tables = roleprobe.Results.open(
        ROOT / f"tests/{release}_release/study/results/sums/tiny"
    ).tables
    changes = {"verdict": "shared", "ceiling_low": 0.52, "within_verifier_low": 0.6}
    changes |= {"shortcuts": "confidence"} if release == "second" else {}
    tables["verdict"] = tables["verdict"].assign(**changes, explained_by_confidence=True)
    verdict = roleprobe.Verdict.of(tables)
    assert verdict.sentence.startswith("Shared") and "confidence fixed" in verdict.sentence
    assert (verdict.sides_with, verdict.obstacles) == ("unknown", ())
    assert "recompute" in verdict.advice and not verdict.why


@pytest.mark.parametrize("beats", [True, False])
def test_the_advice_names_an_answer_monitor_that_beats_confidence(beats):
    provenance = PUBLISHED.provenance | {"answer_monitor_beats_confidence": beats}
    page = summary_page("A study", PUBLISHED.tables, provenance, {})["summary.md"]
    assert (b"use the answer monitor" in page) == beats
