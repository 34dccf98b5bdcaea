"""The ladder's steps, and whose side the probe is on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration import evidence_of
from benchmarks.ladder_worlds import WORLDS
from roleprobe.findings.ladder import obstacles
from roleprobe.findings.sides import sides_with
from roleprobe.findings.verdict import obstacle
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis


def evidence(world, questions=500):
    sample = WORLDS[world].sample(questions, 0, [5])
    return evidence_of(sample, Bootstrap(resamples=200), Probing(folds=3, C=1e-3))


def steps(found, *without):
    ladder = [role for role in found.ladder if role not in without]
    return (
        replace(found, ladder=ladder, tables={}).table("ladder").query("chosen").set_index("step")
    )


@pytest.fixture(scope="module")
def role():
    return evidence("role")


def test_a_probe_at_chance_has_nothing_to_lose(role):
    found = steps(role)
    assert found["loss"].isna().to_dict() == {
        **{"wording": False, "site": False, "role": False, "label": True, "timing": True}
    }
    assert found.loc["role", "exceeds"] == "wording site"
    assert found.loc["role", "ceiling"] > 0.78, "a probe that is trained there wins it back"


def test_without_the_candidates_token_the_verifiers_probe_takes_the_last_steps(role):
    found = steps(role, "verifier_at_candidate")
    assert list(found.index) == ["wording", "role", "label", "timing"]
    assert set(found["train_role"]) == {"verifier"} and found.loc["role", "loss_low"] > 0.2


def test_a_step_that_would_span_a_missing_rung_is_never_named(role):
    assert list(steps(role, "forced_answer").index) == ["wording", "site", "timing"]
    assert obstacles(steps(role, "forced_answer").reset_index()) == []
    assert obstacles(replace(role, ladder=[], tables={}).table("ladder")) == []


def test_a_loss_is_signed_and_no_later_step_hides_it():
    """The probe is lost in the model's own turn, and finds the generator's errors again."""
    world = replace(WORLDS["role"], axes="aaaha")
    found = steps(evidence_of(world.sample(900, 0, [5]), Bootstrap(resamples=200)))
    assert found.loc["role", "loss_low"] > 0.05 and found.loc["timing", "loss_high"] < -0.05


def test_obstacles_are_the_losses_shown_to_be_large_and_the_largest_is_the_obstacle():
    rows = [("wording", 0.08, 0.06), ("site", 0.3, 0.04), ("role", np.nan, np.nan)]
    table = pd.DataFrame([*rows, ("label", 0.2, 0.051)], columns=["step", "loss", "loss_low"])
    found = obstacles(table.assign(chosen=True))
    assert found == ["label", "wording"] and obstacles(table.assign(chosen=False)) == []
    named = [obstacle(name, found) for name in ("shared", "no_signal", "inconclusive")]
    assert named == ["none", "unknown", "label"] and obstacle("role_bound", []) == "unknown"


@pytest.mark.parametrize(
    ("known_low", "share", "side"),
    [
        (0.61, (0.51, 0.6), "model"),
        (0.61, (0.4, 0.49), "key"),
        (0.9, (0.49, 0.7), "unknown"),
        (0.6, (0.7, 0.8), "unknown"),
        (np.nan, (0.7, 0.8), "unknown"),
        (0.9, None, "unknown"),
    ],
)
def test_a_side_needs_a_probe_that_works_and_an_interval_clear_of_a_half(known_low, share, side):
    rows = [("auc_known", known_low, 1), *([("sides_with_model", *share)] if share else [])]
    table = pd.DataFrame(rows, columns=["measure", "low", "high"])
    assert sides_with(table.assign(train_role="verifier", value=0.5)) == side


def test_a_probe_that_reads_belief_sides_with_the_model_the_more_the_surer_it_is():
    table = evidence("belief").table("sides")
    assert sides_with(table) == "model"
    for _, pair in table.groupby("train_role"):
        value = pair.set_index("measure")["value"]
        assert value["auc_known"] > 0.9 and value["auc_missed"] < 0.6
        assert value["sides_with_model_unsure"] < value["sides_with_model_sure"]


def test_a_few_errors_give_a_share_but_no_interval_and_no_side():
    table = evidence("label", 40).table("sides")
    share = table.set_index(["train_role", "measure"]).loc["verifier", "sides_with_model"]
    assert share["count"] < 20 and share["value"] > 0.8 and np.isnan(share["low"])
    assert table["low"][0] > 0.6 and sides_with(table) == "unknown"


def test_a_users_own_role_with_a_rungs_name_is_no_rung():
    sample = WORLDS["role"].sample(60, 0, layers=[5])
    sample.record = {"left_out": {"forced_answer": "it is the user's"}}
    assert "forced_answer" not in Analysis(sample, Probing()).ladder
    assert "own_answer" in Analysis(sample, Probing()).ladder
