"""The detectors that need no hidden state, and a probe's gain over the best of them."""

import numpy as np
import pyarrow as pa
import pytest

from benchmarks import rivals
from roleprobe import Question
from roleprobe.probes.auc import auc
from roleprobe.probes.ngrams import text_features
from roleprobe.probes.rival_fits import fit_on
from roleprobe.probes.rivals import BEST_RIVAL, best_rival, rival_key
from roleprobe.probes.rows import Rows
from roleprobe.probes.samples import group_sizes, sample_doubts, sampling_passes
from roleprobe.statistics.rejection import kept_accuracy, rejection_ratio

# From lm-polygraph 0.7.0 on the same scores: the AUC, the areas under the scores' and the oracle's
# rejection curves, and the ratio. For that it draws 1,000 random orders, where we take the mean.
POLYGRAPH = {
    (50, 1.0): (0.5964912280701755, 0.7874880793362102, 0.9661905270258968, 0.13627),
    (400, 0.3): (0.5609686609686609, 0.7257645256695142, 0.9398979170155844, 0.19154),
    (400, -1.5): (0.12968660968660972, 0.40218612608361226, 0.9398979170155844, -1.03012),
}


@pytest.mark.parametrize(("size", "shift"), POLYGRAPH)
def test_the_measures_equal_lm_polygraphs(size, shift):
    random = np.random.RandomState(size)
    wrong = (random.rand(size) < 0.35).astype(int)
    scores, (*exact, ratio) = random.randn(size) + shift * wrong, POLYGRAPH[size, shift]
    areas = kept_accuracy(scores, wrong), kept_accuracy(wrong, wrong)
    assert [auc(scores, wrong, np.zeros(size)), *areas] == pytest.approx(exact, abs=1e-12)
    assert rejection_ratio(scores, wrong) == pytest.approx(ratio, abs=0.005)


def test_tied_scores_gain_nothing_from_the_order_of_the_rows():
    assert rejection_ratio(np.zeros(20), np.arange(20) // 10) == pytest.approx(0)


@pytest.mark.parametrize(
    ("answers", "differing", "entropy"),
    [("AABAC", 0.5, 0.9502705392332345), ("ABBBB", 1, 0.5004024235381879), ("AAA", 0, 0)],
)
def test_the_samples_entropy_is_lm_polygraphs_empirical_semantic_one(answers, differing, entropy):
    question = Question("Which?", ("one", "two", "three"))
    assert sample_doubts(answers, question) == pytest.approx((differing, entropy))


def test_the_grader_groups_the_samples():
    answers = ["0.5", "1/2", "7", "", "seven", "", "0.50"]
    assert list(group_sizes(answers, Question("How much?"))) == [3, 2, 1, 1]
    assert list(group_sizes("ABC", Question("Which?", ("same", "other", "same")))) == [2, 1]


def test_a_further_sample_costs_a_pass_for_each_token():
    replies = {"sampled_answers": [["a", "b"]] * 2, "prompt_length": [3, 3]}
    replies |= {"token_ids": [[0] * 3, [0] * 9], "answer_token_ids": [[0], [0]]}
    assert sampling_passes(pa.table(replies)) == 2 * (1 + 7) / 2


def fitted(labels, texts, measures):
    rows = Rows(pa.table({"label": labels, "fold": np.arange(len(labels)) % 3}))
    return fit_on(rows, measures, text_features((Question(text), "x") for text in texts))


def test_no_label_of_a_fold_has_a_say_in_its_rivals():
    random = np.random.default_rng(0)
    labels, measures = random.integers(2, size=90), {"entropy": random.normal(size=90)}
    texts = [f"word{label ^ (n % 7 == 0)} row{n % 11}" for n, label in enumerate(labels)]
    first = fitted(labels, texts, measures)[0]
    changed = fitted(np.where(np.arange(90) % 3, labels, 1 - labels), texts, measures)[0]
    assert best_rival(first) == best_rival(changed) == "text"
    assert auc(first.scores[BEST_RIVAL], labels[::3], np.zeros(30)) > 0.75
    for key, scores in first.scores.items():
        np.testing.assert_array_equal(changed.scores[key], scores)


@pytest.mark.parametrize("text", ["", "the same", "字"])
def test_texts_that_tell_nothing_leave_the_outputs_ranking(text):
    labels = np.arange(60) % 2
    doubt = labels + np.random.default_rng(0).normal(size=60)
    for fit in fitted(labels, [text] * 60, {"entropy": doubt}):
        orders = (fit.scores[key].argsort() for key in (BEST_RIVAL, rival_key("outputs")))
        np.testing.assert_array_equal(*orders)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_only_private_signal_is_shown_to_gain(seed):
    shown = {name for name, (_, low, _) in rivals.gains(1000, 1000 + seed).items() if low > 0}
    assert shown == {"private", "trained_on_private"}
