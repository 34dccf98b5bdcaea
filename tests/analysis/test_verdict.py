"""The verdict's rule on hand-set AUCs, and the layers that it rests on."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.calibration import evidence_of
from benchmarks.ladder_worlds import WORLDS
from roleprobe.findings.verdict import Grounds, conclusions
from roleprobe.probes.fits import WITHIN_VERIFIER
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap

QUICK = Bootstrap(resamples=300), Probing(folds=3, C=1e-3)


def grounds(ceiling, verifier, transfers, error):
    aucs = np.hstack([ceiling, verifier, transfers])[:, None]
    noise = np.random.default_rng(0).normal(0, error, (len(aucs), 1001))
    noise[:, 0] = 0
    draws = aucs + noise
    return Grounds(draws[0], draws[1], draws[2:])


@pytest.mark.parametrize(
    ("aucs", "error", "verdict"),
    [
        ((0.75, 0.8, 0.5), 0.06, "inconclusive"),
        ((0.75, 0.8, 0.5), 0.01, "role_bound"),
        ((0.75, 0.8, 0.3), 0.03, "role_bound"),
        ((0.746, 0.823, 0.603), 0.01, "partly_shared"),
        ((0.75, 0.8, 0.75), 0.01, "shared"),
        ((0.75, 0.5, 0.5), 0.01, "no_signal"),
        ((0.5, 0.8, 0.5), 0.1, "inconclusive"),
        # The mean lies beyond a threshold, and one of the tied layers does not.
        ((0.75, 0.8, [0.43, 0.6]), 0.005, "inconclusive"),
        ((0.75, 0.8, [0.43, 0.55]), 0.005, "role_bound"),
        ((0.75, 0.8, [0.8, 0.8, 0.65]), 0.005, "inconclusive"),
        ((0.75, 0.8, [0.8, 0.8, 0.7]), 0.005, "shared"),
    ],
)
def test_the_verdict_needs_evidence(aucs, error, verdict):
    assert grounds(*aucs, error).verdict() == verdict


@given(st.lists(st.floats(0.2, 0.9), min_size=1, max_size=4), st.floats(0.002, 0.1))
def test_the_share_is_clipped_once_and_lies_among_the_layers(transfers, error):
    found = grounds(0.75, 0.8, transfers, error)
    share, low, high = found.share()
    assert share == pytest.approx(max(np.mean(transfers) - 0.5, 0) / 0.25)
    assert 0 <= low <= share <= high
    assert found.layer_shares().min() - 1e-9 <= share <= found.layer_shares().max() + 1e-9


def test_the_questions_that_an_inconclusive_run_asks_for_would_decide():
    needed, low, high = grounds(0.75, 0.8, 0.5, 0.06).questions_needed(100)
    assert 100 < low < needed < high
    assert grounds(0.75, 0.8, 0.5, 0.06 * (100 / needed) ** 0.5).verdict() == "role_bound"
    assert grounds(0.75, 0.8, 0.5, 0.06 * (400 / needed) ** 0.5).verdict() == "inconclusive"


@pytest.fixture(scope="module")
def tied():
    return evidence_of(WORLDS["tied_layers"].sample(500, 0, [3, 5, 7]), *QUICK)


def test_transfer_is_the_mean_over_the_layers_that_tie_in_the_probes_own_role(tied):
    found = conclusions(tied)
    assert found["layers"] == "5 7" and found["depends_on_layer"]
    assert found["transfer_least"] < 0.58 and found["transfer_most"] > 0.7
    assert found["transfer"] == pytest.approx(
        (found["transfer_least"] + found["transfer_most"]) / 2
    )


def test_only_a_choice_between_tied_layers_widens_an_interval(tied):
    def added(evidence):
        plain = evidence.at(WITHIN_VERIFIER, evidence.choice(WITHIN_VERIFIER))
        return evidence.nested(WITHIN_VERIFIER) - plain

    lead = tied.at(WITHIN_VERIFIER, 5) - tied.at(WITHIN_VERIFIER, 7)
    assert added(tied)[0] == 0 and added(tied).std() == pytest.approx(lead.std() / 2, rel=0.01)
    assert abs(np.corrcoef(added(tied), lead)[0, 1]) < 0.2
    assert not added(evidence_of(WORLDS["truth"].sample(300, 0, [1, 5]), *QUICK)).any()
