"""A study's monitors on another set of questions: as they are, and recalibrated on 200 of those."""

import logging
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from roleprobe import Monitor, grade, load_questions
from roleprobe.monitor.evaluation import Graded
from roleprobe.monitor.recalibration import Rescaling
from roleprobe.monitor.reference import marks_of

SET_ON = 200
# The mean of the first is too noisy to tell 9.5% from 10%.
SPLITS = (200, 5000)


def main(args: Namespace) -> None:
    logging.basicConfig()
    questions = load_questions(args.source, questions=args.questions)
    for name in ("answer_monitor", "monitor"):
        monitor = Monitor(Path(args.study, name), cache=args.cache)
        with TemporaryDirectory() as folder:
            print(f"\n{name}: {monitor.evaluate(questions, Path(folder, 'copy'))}")
        rows, rates = graded(monitor, questions), []
        for seed in range(max(SPLITS)):
            order = np.random.default_rng(seed).permutation(len(rows.wrong))
            found = Rescaling.fit(rows.only(order[:SET_ON]), monitor.card.false_alarm_rate)
            fresh = rows.only(order[SET_ON:])
            flagged = found.p_wrong(fresh) > found.flagging["threshold"]
            rates.append([flagged[~fresh.wrong].mean(), flagged[fresh.wrong].mean()])
        for count in SPLITS:
            (alarms, caught), spread = np.mean(rates[:count], 0), np.std(rates[:count], 0)[0]
            print(
                f"set on {SET_ON}, tested on {len(fresh.wrong)}, mean of {count} splits: "
                f"{alarms:.1%} false alarms (standard error {spread / count**0.5:.2%}), "
                f"{caught:.1%} detected"
            )


def graded(monitor: Monitor, questions) -> Graded:
    rows = []
    for question, scored in zip(questions, monitor.score(questions), strict=True):
        if question.choices:
            right = scored.answer == question.letters[question.answer]
        else:
            right = grade(scored.answer, question.accepted, question.text)
        if right is not None and scored.p_wrong is not None:
            odds = np.log(scored.p_wrong) - np.log1p(-scored.p_wrong)
            rows.append((odds, scored.confidence, not right, *marks_of([question.group]), 0))
    return Graded(*map(np.array, zip(*rows, strict=True)))
