"""Grades a monitor's answers, measures it on them, and writes a recalibrated copy."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from roleprobe.errors import UserError
from roleprobe.extraction.labels import graded
from roleprobe.files.ownership import require_room
from roleprobe.grading.graders import named_grader
from roleprobe.monitor.evaluation import (
    LEAST_FOR_AN_INTERVAL,
    Graded,
    against_rivals,
    evaluation,
    has_intervals,
)
from roleprobe.monitor.format import (
    CARD,
    FILES,
    FORMAT_VERSION,
    SavedMonitor,
    read_monitor,
    write_monitor,
)
from roleprobe.monitor.live.answering import Answered, place_of
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.monitor.prompt_marks import OtherPrompt, common_prompts
from roleprobe.monitor.recalibration import recalibrated, require_unseen
from roleprobe.monitor.reference import marks_of
from roleprobe.monitor.settings import Monitoring
from roleprobe.monitor.threshold import NEVER
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS
from roleprobe.questions.question import Question
from roleprobe.settings import validated

log = logging.getLogger(__name__)


class Measurement:
    def __init__(
        self,
        saved: SavedMonitor,
        folder: Path,
        model: MonitoredModel,
        questions: Sequence[Question],
        out: str | os.PathLike[str] | None,
        false_alarm_rate: float | None,
        grader: str | Callable[..., bool | None] | None,
    ) -> None:
        """Refuses all that it can before the first answer."""
        self._saved, self._asked, self._grader = saved, len(questions), named_grader(grader)
        self._model = model
        self.questions = [question for question in questions if _can_be_graded(question)]
        if not self.questions:
            raise UserError(
                "No question has a gold answer or a grade. Add `answer`, or `response` with "
                "`correct`. `roleprobe score` needs neither."
            )
        _refuse_a_mixture(self.questions)
        if false_alarm_rate is not None and out is None:
            raise UserError("Another false-alarm rate needs a new threshold. Add `--recalibrate`.")
        rate = saved.card.false_alarm_rate if false_alarm_rate is None else false_alarm_rate
        self._rate = validated(Monitoring, {"false_alarm_rate": rate}).false_alarm_rate
        self._out = None if out is None else Path(out).expanduser().resolve()
        if self._out:
            _refuse_to_overwrite(self._out, folder)
            require_unseen(marks_of(q.group for q in self.questions), saved.reference)
        self._rows: list[tuple] = []
        self._prompts: list[OtherPrompt | None] = []
        self._answered: list[tuple[Question, str]] = []
        self._outputs: list[list[float]] = []

    def add(self, answered: Answered) -> None:
        question, row, prompt = answered
        columns = row.columns
        said = (columns["answer"], columns["reply"], columns["status"])
        if (label := graded(question, *said, self._grader, self._model.chat.tags)[0]) is not None:
            [[state]] = row.states.values()
            odds, top = self._saved.log_odds(state, columns), columns["top_probability"]
            self._rows.append((odds, top, bool(label), marks_of([question.group])[0], state))
            self._prompts.append(prompt)
            self._answered.append((question, columns["answer"]))
            self._outputs.append([columns[name] for name in CONFIDENCE_COLUMNS])

    def result(self) -> dict[str, Any]:
        if not self._rows:
            raise UserError(
                f"None of the {len(self.questions)} answers could be graded: they were empty, cut "
                "off or unclear. Look at `roleprobe score`."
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
        found |= against_rivals(rows, self._answered, np.array(self._outputs))
        if self._out:
            found["recalibrated"] = self._recalibrate(rows, self._out)
        return found

    def _recalibrate(self, rows: Graded, out: Path) -> dict[str, Any]:
        card, probe, reference = self._saved
        unseen = np.flatnonzero(require_unseen(rows.marks, reference))
        common = common_prompts([self._prompts[row] for row in unseen])
        changes: dict[str, Any] = {
            "under_study_prompt": common.has_studys,
            "other_prompts": common.others,
        }
        if self._saved.holds_a_question and (witness := self._model.new_witness()):
            log.info("The copy knows its model by a made-up prompt, in place of a study question.")
            reference = replace(reference, witness=witness)
            changes["format_version"] = FORMAT_VERSION
        start = SavedMonitor(card.model_copy(update=changes), probe, reference)
        monitor, held_out = recalibrated(start, rows.only(unseen[common.rows]), self._rate)
        write_monitor(monitor, out)
        level = logging.WARNING if monitor.card.threshold >= NEVER else logging.INFO
        log.log(level, "Wrote %s. %s", out, monitor.card.note)
        return held_out


def _can_be_graded(question: Question) -> bool:
    return question.answer is not None or bool(question.accepted) or question.correct is not None


def _refuse_a_mixture(questions: Sequence[Question]) -> None:
    new = [question for question in questions if question.response is None]
    if 0 < len(new) < len(questions):
        raise UserError(
            f"{len(new)} of these {len(questions)} questions have no logged answer, first "
            f"{place_of(new[0])}. Figures would mix logged answers with new ones: evaluate the two "
            "kinds apart."
        )


def _refuse_to_overwrite(out: Path, source: Path) -> None:
    """Of roleprobe's own files, only an earlier recalibrated copy may be replaced."""
    is_taken = require_room(out, FILES) and (out / CARD).exists()
    if is_taken and (out == source.resolve() or not read_monitor(out).card.recalibrated):
        raise UserError(f"The monitor in {out} would be lost. Recalibrate into a new folder.")
