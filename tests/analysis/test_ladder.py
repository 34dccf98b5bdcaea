"""The ladder's rules on hand-set AUCs, and the whole of it in planted worlds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recompute import (
    assert_tables_follow_from_scores,
    assert_the_ladder_follows_from_scores,
    assert_the_plain_table_follows_from_scores,
)
from sklearn.metrics import roc_auc_score

import roleprobe
from benchmarks.calibration import run_worlds, summary
from benchmarks.ladder_worlds import WIDTH, WORLDS
from roleprobe.probes.settings import Probing
from roleprobe.prompts.ladder_names import LADDER_NAMES
from roleprobe.statistics.ladder import LADDERS, climb, obstacle
from roleprobe.study.in_memory import Analysis

RUNGS = list(LADDERS["verifier"].values())
CANDIDATE_RUNGS = list(LADDERS["verifier_at_candidate"].values())


class HandSet:
    """Stands in for ResampledAucs. Every role's own AUC is 0.8, unless it is `silent`."""

    verdict_layers = None

    def __init__(self, shares, candidate=None, self_verifier=None, silent=(), error=0.005):
        self.shares = {("verifier", r): s for r, s in zip(RUNGS, [1, *shares], strict=True)}
        for role, share in zip(CANDIDATE_RUNGS, [1, *candidate] if candidate else (), strict=False):
            self.shares["verifier_at_candidate", role] = share
        self.shares["verifier", "self_verifier"] = self_verifier
        self.roles = {test for (_, test), share in self.shares.items() if share is not None}
        self.silent, self.error = silent, error

    def has(self, key):
        return key.test in self.roles

    def choice(self, key):
        return None

    def nested(self, key):
        return self.at(key, None)

    def at(self, key, layers):
        share = 1 if key.train == key.test else self.shares[key[:2]]
        noise = np.random.default_rng(list(str(key).encode())).normal(0, self.error, 501)
        return 0.5 + 0.3 * share * (key.test not in self.silent) + noise * (np.arange(501) > 0)

    @property
    def ladder(self):
        return self.roles & set(LADDER_NAMES)


@pytest.mark.parametrize(
    ("aucs", "expected"),
    [
        (HandSet([0, 0, 0, 0]), "wording"),
        (HandSet([1, 0, 0, 0]), "role"),
        (HandSet([1, 1, 0, 0]), "label"),
        (HandSet([1, 1, 1, 0]), "timing"),
        (HandSet([0, 0, 1, 0]), "timing"),
        (HandSet([1, 0.65, 0.6, 0]), "timing"),
        (HandSet([0.8, 0.6, 0.4, 0.2]), "unknown"),
        (HandSet([1, 1, 1, 0], error=0.15), "unknown"),
        (HandSet([1, None, 0, 0]), "unknown"),
        (HandSet([None, 1, 1, 0]), "timing"),
        (HandSet([1, 1, 0, 0], silent=["forced_answer"]), "unknown"),
        (HandSet([1, 0, 0, 0], candidate=[1, 1, 0]), "site"),
        (HandSet([1, 1, 0, 0], candidate=[1, 1, 0]), "site"),
        (HandSet([1, 0, 0, 0], candidate=[0, 0, 0]), "role"),
        (HandSet([1, 1, 1, 0], candidate=[1, 1, 1]), "timing"),
        # The other probe loses nothing at `label`, but only because it was lost before.
        (HandSet([1, 1, 0, 0], candidate=[0, 0, 0]), "label"),
        (HandSet([1, 0, 0, 0], candidate=[1, 1, 0], silent=["verifier_at_candidate"]), "role"),
        (HandSet([1, 1, 0, 0], self_verifier=1), "role_and_label"),
        (HandSet([1, 1, 0, 0], self_verifier=0.2), "label"),
        (HandSet([1, 1, 0, 0], self_verifier=0.8, error=0.02), "unknown"),
        (HandSet([1, 0, 0, 0], self_verifier=1), "role"),
    ],
)
def test_the_obstacle_is_the_largest_loss_that_is_shown(aucs, expected):
    assert obstacle(aucs, aucs.ladder, "role_bound") == expected
    assert obstacle(aucs, aucs.ladder, "shared") == "none"
    assert obstacle(aucs, aucs.ladder, "no_signal") == "unknown"


@given(st.lists(st.floats(-0.5, 1.5), min_size=4, max_size=4), st.floats(0.002, 0.04))
def test_the_losses_add_up_to_what_is_missing_at_the_end(shares, error):
    aucs = HandSet(shares, error=error)
    climbed = climb(aucs, aucs.ladder)
    losses = [climbed.loss(step) for step in list(climbed.rungs)[1:]]
    assert sum(loss for loss, _, _ in losses) == pytest.approx(1 - np.clip(shares[-1], 0, 1))
    for value, low, high in (*losses, *map(climbed.kept, climbed.rungs)):
        assert 0 <= low <= value + 1e-9 and value - 1e-9 <= high <= 1


@pytest.mark.parametrize("name", ["role", "confidence", "letter"])
def test_a_worlds_true_auc_is_that_of_a_large_sample(name):
    sample = WORLDS[name].sample(12_000, 0, layers=[5])
    for role in ("verifier", "generator"):
        rows, vectors = sample.layer(role, 5)
        labels = rows["label"].to_numpy()
        direction = vectors[labels == 1].mean(0) - vectors[labels == 0].mean(0)
        direction += np.random.default_rng(0).normal(0, direction.std() / 2, WIDTH)
        expected = roc_auc_score(labels, vectors @ direction)
        assert WORLDS[name].true_auc(direction, role, 5) == pytest.approx(expected, abs=0.012)


@pytest.mark.slow
def test_each_planted_world_gets_its_verdict_obstacle_and_shortcut():
    found = pd.DataFrame(run_worlds(WORLDS, 2000, seed=0, layers=[1, 5])).set_index("world")
    expected = pd.DataFrame(WORLDS.values(), list(WORLDS))[["verdict", "obstacle"]]
    assert found[["verdict", "obstacle"]].to_dict() == expected.to_dict()
    assert found["right shortcut"].dropna().to_dict() == {"confidence": True, "letter": True}
    assert not found["false shortcut"].any()


@pytest.mark.slow
def test_small_studies_are_rarely_wrong_and_their_intervals_cover():
    worlds = ["timing", "no_signal"]
    studies = [s for seed in range(20) for s in run_worlds(worlds, 150, seed, layers=[1, 5])]
    found = summary(pd.DataFrame(studies)).loc[150, "all"]
    assert found["wrong"] <= 5 and found["names role"] == 0
    assert found[["covers ceiling", "covers transfer", "covers losses"]].min() >= 85


@pytest.mark.slow
def test_analyze_builds_the_ladder_and_does_not_blame_the_role_for_timing(tmp_path, cli, undrawn):
    WORLDS["timing"].sample(1500, 0, layers=[1, 5]).save(tmp_path)
    (tmp_path / "study.yaml").write_text(
        "{probe: {C: 0.001, folds: 3}, bootstrap: {resamples: 200}}"
    )
    out, config = tmp_path / "out", tmp_path / "study.yaml"
    code, printed, _ = cli(
        "analyze", tmp_path / "activations", "--out", out, "--configfile", config
    )
    assert code == 0 and "The obstacle is timing" in printed and "the role" not in printed
    assert_tables_follow_from_scores(out)
    assert_the_ladder_follows_from_scores(out)
    assert_the_plain_table_follows_from_scores(out)
    results = roleprobe.Results.open(out)
    assert (results.verdict.name, results.verdict.layer) == ("role_bound", 5)
    assert set(results.tables["transfer_matrix"]["test_role"]) == {
        *("generator", "verifier", "self_verifier")
    }
    page = (out / "report.html").read_text()
    assert page.index('id="figure_ladder"') < page.index('id="figure_main"')
    assert page.count("0.823 ") == 1, "the paper's numbers stand in one place"


def test_a_users_own_role_with_a_rungs_name_is_no_rung():
    sample = WORLDS["role"].sample(60, 0, layers=[5])
    sample.record = {"left_out": {"forced_answer": "it is the user's"}}
    assert "forced_answer" not in Analysis(sample, Probing())["ladder"]
    assert "own_answer" in Analysis(sample, Probing())["ladder"]
