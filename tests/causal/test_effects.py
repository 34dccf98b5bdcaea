"""Effects, the null and shares, on planted outcomes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.causal_calibration import planted, rates
from roleprobe.causal.sentence import causal_sentence
from roleprobe.causal.settings import TEST_ROLES
from roleprobe.causal.stored import read_outcomes
from roleprobe.causal.tables import causal_tables
from roleprobe.files.csv_files import read_table
from roleprobe.statistics.settings import Bootstrap

SECOND_RELEASE = Path(__file__).parents[1] / "second_release/study/results/sums/tiny"
SHIFTS = {"verifier": (0.6, -0.1), "forced_answer": (1.2, 0.0)}


def table_of(outcomes):
    return causal_tables(outcomes, Bootstrap(resamples=400))["causal"]


def across(table, intervention="add"):
    rows = table.set_index(["direction", "test_role", "intervention"])
    return rows.loc["verifier", "forced_answer", intervention]


@settings(max_examples=5)
@given(st.integers(0, 999), st.integers(3, 30))
def test_the_line_and_the_t_test_equal_scipys(seed, with_null):
    outcomes = planted(seed, {}, questions=30, null_questions=with_null)
    doubt = outcomes.assign(doubt=outcomes["doubt"] - outcomes["even_odds"]).pivot(
        index=["question_id", "label"],
        columns=["direction", "intervention", "dose"],
        values="doubt",
    )

    def line(name, questions):
        own = doubt.loc[: questions - 1]
        change = (own[name, "add", 1.0] - own[name, "add", -1.0]) / 2
        return stats.linregress(own["", "none", 0.0], change)

    row, whole = across(table_of(outcomes)), line("verifier", 30)
    assert (row["effect"], row["slope"]) == pytest.approx((whole.intercept, whole.slope))
    spread = np.mean([line(f"null{n}", with_null).intercept ** 2 for n in range(1, 21)])
    compared = line("verifier", with_null).intercept
    assert row["compared_effect"] == pytest.approx(compared)
    assert row["p_value"] == pytest.approx(stats.f.sf(compared**2 / spread, 1, 20))
    assert row["null_high"] == pytest.approx(2.086 * spread**0.5, rel=1e-4)


def test_a_flattening_is_no_effect_but_erasing_keeps_its_plain_one():
    table = table_of(planted(0, SHIFTS | {"verifier": (0.0, -0.5)}))
    added, erased = across(table), across(table, "erase")
    assert added["plain_effect"] > 2 * added["null_high"]
    assert added["low"] < 0 < added["high"] and added["slope_low"] < -0.5 < added["slope_high"]
    assert added["reading"] == "inside the null" and np.isnan(added["share"])
    assert erased["effect"] == pytest.approx(erased["plain_effect"]) and np.isnan(erased["slope"])


def test_a_shift_is_recovered_with_its_share():
    table = table_of(planted(0, SHIFTS, roles=TEST_ROLES))
    row = across(table)
    assert row["low"] < 0.6 < row["high"] < row["plain_effect"]
    assert row["share_low"] < 0.5 < row["share_high"]
    sentence = causal_sentence(table)
    assert f"{row['effect']:+.2f} log-odds at even odds" in sentence
    assert f"beats the null: a share of {row['share']:.2f}" in sentence


def test_an_effect_meets_the_null_on_the_nulls_own_questions():
    outcomes = planted(0, {"verifier": (0.0, 0.0)}, null_questions=10, roles=TEST_ROLES)
    # Any direction would move the other questions, but no null ran on them.
    others = (outcomes["question_id"] >= 10) & (outcomes["intervention"] == "add")
    outcomes["doubt"] += 2 * outcomes["dose"] * others
    table = table_of(outcomes)
    assert across(table)["low"] > across(table)["null_high"]
    assert across(table)["reading"] == "inside the null"
    assert "run on only 10 of 60 questions" in causal_sentence(table)
    outcomes["doubt"] -= outcomes["dose"] * (outcomes["direction"] == "verifier") * ~others
    assert across(table_of(outcomes))["reading"] == "other sign on the null's questions"


def test_a_model_that_gives_few_valid_answers_gets_effects_but_no_share():
    table = table_of(planted(0, SHIFTS, roles=TEST_ROLES).assign(valid_probability=0.499))
    assert set(table["reading"]) == {"few valid answers unsteered"}
    assert table["share"].isna().all() and table[["effect", "null_high"]].notna().all(axis=None)
    assert "only 49% of the probability" in causal_sentence(table)


@pytest.mark.slow
def test_false_alarms_are_rare_and_intervals_cover():
    found = rates(range(50), 20, 20)
    assert found["a null direction passes the t test, add"] < 0.13
    assert found["a flattening beats the null"] < 0.05 < 0.9 < found["its plain mean would"]
    assert all(share > 0.86 for name, share in found.items() if "coverage" in name)


def test_what_the_second_release_stored_still_opens(tmp_path, caplog):
    stored = read_table(SECOND_RELEASE / "tables/causal.csv")
    assert "cannot be read" in causal_sentence(stored)
    assert "even odds" not in causal_sentence(stored.assign(unsteered_valid_probability=1))
    outcomes = read_outcomes(SECOND_RELEASE)
    even = outcomes.groupby("test_role")["even_odds"].max()
    assert (even["verifier"], even["forced_answer"]) == (0, pytest.approx(np.log(3)))
    table = table_of(outcomes)
    pd.testing.assert_series_equal(table["plain_effect"], stored["effect"], check_names=False)
    assert across(table)["continuation"] == '"\\nOn reflection, the answer is"'
    assert not caplog.text

    shutil.copytree(SECOND_RELEASE / "causal", tmp_path / "causal")
    assert len(read_outcomes(tmp_path)) == len(outcomes) and "lacks its questions" in caplog.text
