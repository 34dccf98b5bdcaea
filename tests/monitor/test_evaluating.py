import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tiny
from monitored import asked
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from roleprobe import Monitor, UserError, load_questions
from roleprobe.models.loading import Loader
from roleprobe.monitor.evaluation import Graded, against_rivals, evaluation
from roleprobe.monitor.format import read_monitor
from roleprobe.monitor.recalibration import Rescaling, recalibrated
from roleprobe.questions.question import Question


def planted(count, seed, sign=1):
    """Scores that rank well, and are far too high."""
    random = np.random.default_rng(seed)
    wrong = random.random(count) < 0.4
    odds = 3 + 2 * (sign * wrong + random.normal(size=count))
    marks = random.integers(2**63, size=count).astype(np.uint64)
    return Graded(odds, random.random(count), wrong, marks, random.normal(size=(count, 3)))


def lines(cli, *arguments):
    code, output, messages = cli(*arguments)
    assert code == 0, messages
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("name", ["monitor", "answer_monitor"])
def test_the_figures_follow_from_what_score_prints(lettered, name, cli, tmp_path):
    rows = tiny.sums(40, 100)
    path, copy = tiny.write_questions(tmp_path / "new.jsonl", rows), tmp_path / "copy"
    [found] = lines(cli, "evaluate", lettered / name, path, "--recalibrate", copy)
    scored = pd.DataFrame(lines(cli, "score", lettered / name, path))
    wrong = scored["answer"] != [row["answer"] for row in rows]
    expected = {
        "auc": roc_auc_score(wrong, scored["p_wrong"]),
        "confidence_auc": roc_auc_score(wrong, -scored["confidence"]),
        "false_alarm_rate": scored["flagged"][~wrong].mean(),
        "detection_rate": scored["flagged"][wrong].mean(),
        "brier_score": brier_score_loss(wrong, scored["p_wrong"]),
        "unfamiliar": scored["unfamiliar"].mean(),
        "graded": 40,
        "seen_before": 0,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert found["gain_low"] < found["auc"] - found["confidence_auc"] < found["gain_high"]
    assert (found["rival"] is None) == (found["gain_over_rival"] is None) == (not found["auc_low"])
    exact = binomtest(scored["flagged"][wrong].sum(), wrong.sum()).proportion_ci()
    assert (found["detection_rate_low"], found["detection_rate_high"]) == pytest.approx(exact)

    [after] = lines(cli, "evaluate", copy, path)
    assert after["auc"] == pytest.approx(found["auc"]) and after["seen_before"] == 40
    assert 0.4 - 2 / (~wrong).sum() < after["false_alarm_rate"] <= 0.4
    assert after["mean_p_wrong"] == pytest.approx(wrong.mean(), abs=0.02)
    assert found["recalibrated"]["threshold"] == after["threshold"] != found["threshold"]


def test_after_recalibrating_on_200_the_rate_on_fresh_ones_is_the_one_asked_for():
    rows, rates = planted(2000, 0), []
    for seed in range(200):
        order = np.random.default_rng(seed).permutation(2000)
        found, fresh = Rescaling.fit(rows.only(order[:200]), 0.1), rows.only(order[200:])
        rates.append((found.p_wrong(fresh) > found.flagging["threshold"])[~fresh.wrong].mean())
    assert (expit(rows.log_odds[~rows.wrong]) > 0.9).mean() > 0.5
    assert 0.09 < np.mean(rates) <= 0.1


def test_the_new_calibration_is_scikit_learns_and_never_turns_the_order_round(lettered):
    rows = planted(2000, 1)
    found, theirs = (
        Rescaling.fit(rows, 0.1),
        LogisticRegression(C=1e6).fit(rows.log_odds[:, None], rows.wrong),
    )
    np.testing.assert_allclose(
        found.p_wrong(rows), theirs.predict_proba(rows.log_odds[:, None])[:, 1], atol=2e-3
    )
    saved = read_monitor(lettered / "monitor")
    _, held_out = recalibrated(saved, rows, 0.1)
    assert held_out["calibration_error"] < 0.04 < evaluation(rows, 0.5)["calibration_error"]
    inverted, figures = recalibrated(saved, planted(300, 2, sign=-1), 0.1)
    assert inverted.card.calibration.weights[0] > 0 and "no higher scores" in figures["note"]
    assert logit(inverted.card.threshold) < 0


@pytest.mark.parametrize("in_the_text", [True, False])
def test_a_monitor_that_only_repeats_a_word_of_the_question_gains_nothing(in_the_text):
    rows, random = planted(400, 0), np.random.default_rng(0)
    is_hard = rows.wrong ^ (random.random(400) < 0.2)
    rows = rows._replace(log_odds=is_hard + random.normal(size=400) / 10)
    words = np.where(is_hard & in_the_text, "hard", "easy")
    answered = [(Question(f"Is {n} {word}?"), "Yes") for n, word in enumerate(words)]
    found = against_rivals(rows, answered, np.tile(rows.confidence, (3, 1)).T)
    assert evaluation(rows, 0.5)["gain_low"] > 0
    assert (found["gain_over_rival_low"] > 0) != in_the_text
    assert (found["rival"] == "text" and found["rival_auc"] > 0.7) == in_the_text


def test_repeats_of_a_question_do_not_narrow_an_interval():
    rows = planted(80, 0)
    once, thrice = (evaluation(rows.only(np.tile(range(80), n)), 0.95) for n in (1, 3))
    for key in ("auc_low", "gain_high", "false_alarm_rate_low", "detection_rate_high"):
        assert thrice[key] == pytest.approx(once[key])


@pytest.mark.parametrize("rare_is_wrong", [False, True])
@pytest.mark.parametrize(("rare", "shown"), [(1, False), (9, False), (10, True)])
def test_a_class_of_few_questions_gives_no_interval(rare, shown, rare_is_wrong):
    rows = planted(60, 0)._replace(wrong=(np.arange(60) < rare) == rare_is_wrong)
    found = evaluation(rows.only(np.tile(range(60), 12)), 0.95)
    assert found["auc"] == pytest.approx(roc_auc_score(rows.wrong, rows.log_odds))
    for name in ("auc", "confidence_auc", "gain"):
        assert (found[f"{name}_low"] is not None) == (found[f"{name}_high"] is not None) == shown


def test_the_users_own_grades_need_no_gold_answer(worded, cli, tmp_path):
    questions = asked(12, 100, is_open=True)
    rows = [{"question": q.text, "response": q.response, "correct": q.correct} for q in questions]
    chat = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "qq"}]
    rows += [{"messages": chat, "correct": False}, {"question": "Ungraded?", "response": "q"}]
    path, folder = tiny.write_questions(tmp_path / "log.jsonl", rows), worded / "answer_monitor"
    code, output, messages = cli(
        "evaluate", folder, path, "--recalibrate", tmp_path / "copy", "--false-alarm-rate", 0.05
    )
    found, scored = json.loads(output), lines(cli, "score", folder, path)[:-1]
    wrong = [not row["correct"] for row in rows[:-1]]
    assert (code, found["questions"], found["graded"]) == (0, 14, 13)
    assert found["auc"] == pytest.approx(roc_auc_score(wrong, [s["p_wrong"] for s in scored]))
    assert "never flags" in messages and "needs 19 right" in messages and "about 38" in messages
    assert "never flags" in cli("score", tmp_path / "copy", path)[2]


def test_with_no_wrong_answer_there_are_false_alarms_but_no_auc(worded, caplog):
    right = [replace(q, correct=True) for q in asked(6, 25, is_open=True)]
    found = Monitor(worded / "answer_monitor").evaluate(right)
    assert found["auc"] is found["detection_rate"] is None and found["false_alarm_rate"] >= 0
    assert json.dumps(found, allow_nan=False) and "no AUC" in caplog.text
    assert found["seen_before"] == 5 and "too good" in caplog.text


def test_slips_are_refused_before_the_weights_load(lettered, tmp_path, monkeypatch):
    monkeypatch.setattr(Loader, "model", property(lambda _: pytest.fail("the model was loaded")))
    monitor, fresh = Monitor(lettered / "monitor"), asked(9, 100)
    (tmp_path / "mine.txt").touch()
    (tmp_path / "monitor.json").write_text("mine")
    for message, questions, keys in [
        ("No question has a gold", [replace(q, answer=None) for q in fresh], {}),
        ("not written by roleprobe", fresh, {"recalibrate": tmp_path}),
        ("would be lost", fresh, {"recalibrate": lettered / "monitor"}),
        ("would be lost", fresh, {"recalibrate": lettered / "answer_monitor"}),
        ("no folder", fresh, {"recalibrate": tmp_path / "mine.txt/copy"}),
        ("Add `--recalibrate`", fresh, {"false_alarm_rate": 0.2}),
        ("false_alarm_rate", fresh, {"recalibrate": tmp_path / "new", "false_alarm_rate": 5}),
        ("no part in training", asked(4), {"recalibrate": tmp_path / "new"}),
    ]:
        with pytest.raises(UserError, match=message):
            monitor.evaluate(questions, **keys)


def test_recalibrating_leaves_the_users_files(worded, tmp_path):
    (tmp_path / "alerts.py").write_text("mine")
    monitor = Monitor(worded / "answer_monitor")
    for rate in (0.3, 0.5):
        monitor.evaluate(asked(10, 100, is_open=True), tmp_path, false_alarm_rate=rate)
    assert (tmp_path / "alerts.py").read_text() == "mine"
    assert read_monitor(tmp_path).card.false_alarm_rate == 0.5


def test_a_column_correct_is_a_grade_only_where_it_cannot_be_the_gold_answer(tmp_path):
    def read(*rows):
        return load_questions(tiny.write_questions(tmp_path / "a.jsonl", rows), responses=True)

    row = {"question": "Which?", "choices": ["x", "y"], "response": "B"}
    assert [(q.answer, q.correct) for q in read(row | {"correct": "A"})] == [(0, None)]
    assert [(q.answer, q.correct) for q in read(row | {"correct": False})] == [(None, False)]
    assert read(row | {"correct": 1, "answer": "B"})[0].correct
    for unclear in (row | {"correct": 1}, {"question": "So?", "response": "No", "correct": True}):
        with pytest.raises(UserError, match="gold answers or your grades"):
            read(unclear)
