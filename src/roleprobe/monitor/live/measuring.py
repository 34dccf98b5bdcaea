"""Grades a monitor's answers, measures it on them, and writes a recalibrated copy."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.extraction.given_replies import given_answer
from roleprobe.extraction.labels import graded
from roleprobe.extraction.replies import Row
from roleprobe.grading.graders import named_grader
from roleprobe.monitor.evaluation import LEAST_FOR_AN_INTERVAL, Graded, evaluation, has_intervals
from roleprobe.monitor.format import (
    CARD,
    PROBE,
    REFERENCE,
    SavedMonitor,
    read_monitor,
    write_monitor,
)
from roleprobe.monitor.recalibration import recalibrated, require_unseen
from roleprobe.monitor.reference import marks_of
from roleprobe.monitor.settings import Monitoring
from roleprobe.monitor.threshold import NEVER
from roleprobe.questions.question import Question
from roleprobe.settings import validated

log = logging.getLogger(__name__)


class Measurement:
    def __init__(
        self,
        saved: SavedMonitor,
        folder: Path,
        questions: Sequence[Question],
        out: str | os.PathLike[str] | None,
        false_alarm_rate: float | None,
        grader: str | Callable[..., bool | None] | None,
    ) -> None:
        """Refuses all that it can before the first answer."""
        self._saved, self._asked, self._grader = saved, len(questions), named_grader(grader)
        self.questions = [question for question in questions if _can_be_graded(question)]
        if not self.questions:
            raise UserError(
                "No question has a gold answer or a grade. Add `answer`, or `response` with "
                "`correct`. `roleprobe score` needs neither."
            )
        if false_alarm_rate is not None and out is None:
            raise UserError("Another false-alarm rate needs a new threshold. Add `--recalibrate`.")
        rate = saved.card.false_alarm_rate if false_alarm_rate is None else false_alarm_rate
        self._rate = validated(Monitoring, {"false_alarm_rate": rate}).false_alarm_rate
        self._out = None if out is None else Path(out).expanduser().resolve()
        if self._out:
            _refuse_to_overwrite(self._out, folder)
            require_unseen(marks_of(q.group for q in self.questions), saved.reference)
        self._rows: list[tuple] = []

    def add(self, question: Question, row: Row) -> None:
        columns = row.columns
        answer, status = columns["answer"], columns["status"]
        if not self._saved.card.reads_answer and given_answer(question) != answer:
            # The user's grade is of another answer than this new one.
            question = replace(question, response=None, correct=None)
        # A chat's reply may open with thoughts, which are not to be graded.
        reply = answer if question.messages else columns["reply"]
        if (label := graded(question, answer, reply, status, self._grader)[0]) is not None:
            [[state]] = row.states.values()
            odds, top = self._saved.log_odds(state, columns), columns["top_probability"]
            self._rows.append((odds, top, bool(label), marks_of([question.group])[0], state))

    def result(self) -> dict[str, Any]:
        if not self._rows:
            raise UserError(
                f"None of the {len(self.questions)} answers could be graded: they were empty, cut "
                "off, unclear, or not the ones that the grades are of. Look at `roleprobe score`."
            )
        rows, (card, _, known) = Graded(*map(np.array, zip(*self._rows, strict=True))), self._saved
        seen = int(np.isin(rows.marks, np.append(known.fitted, known.calibrated)).sum())
        if seen:
            log.warning(
                "%d of these %d answers are to questions that the monitor was trained or "
                "calibrated on, so its figures are too good. Measure it on other questions.",
                *(seen, len(self._rows)),
            )
        if rows.wrong.all() or not rows.wrong.any():
            kind = "wrong" if rows.wrong.any() else "right"
            log.warning("All %d graded answers are %s, so there is no AUC.", len(self._rows), kind)
        elif not has_intervals(rows):
            log.warning(
                "The AUCs have no interval, and say little: that needs right answers to %d "
                "questions, and wrong ones to as many. Measure it on more questions.",
                LEAST_FOR_AN_INTERVAL,
            )
        familiar = known.familiar
        far = familiar and np.mean([familiar.is_far(familiar.distance(s)) for s in rows.states])
        figures = {"questions": self._asked, "graded": len(self._rows), "seen_before": seen}
        found = figures | evaluation(rows, card.threshold) | {"unfamiliar": far and float(far)}
        if self._out:
            monitor, held_out = recalibrated(self._saved, rows, self._rate)
            write_monitor(monitor, self._out)
            level = logging.WARNING if monitor.card.threshold >= NEVER else logging.INFO
            log.log(level, "Wrote %s. %s", self._out, monitor.card.note)
            found["recalibrated"] = held_out
        return found


def _can_be_graded(question: Question) -> bool:
    return question.answer is not None or bool(question.accepted) or question.correct is not None


def _refuse_to_overwrite(out: Path, source: Path) -> None:
    """Only an earlier recalibrated copy may be replaced."""
    if out.is_dir() and out != source.resolve():
        names = {path.name for path in out.iterdir()}
        if not names or (names == {CARD, PROBE, REFERENCE} and read_monitor(out).card.recalibrated):
            return
    if out.exists():
        raise UserError(f"{out} exists, and would be lost. Recalibrate into a new folder.")
    nearest = next(parent for parent in out.parents if parent.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UserError(f"{out} cannot be made in {nearest}. Recalibrate into another folder.")
