"""`roleprobe.Monitor`: a saved monitor, on new answers, given ones or the caller's `generate`."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.special import expit

from roleprobe.errors import UserError
from roleprobe.extraction.progress import with_progress
from roleprobe.extraction.replies import Row
from roleprobe.monitor.familiarity import Drift
from roleprobe.monitor.format import read_monitor
from roleprobe.monitor.live.answering import Answered, Answering
from roleprobe.monitor.live.measuring import Measurement
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.monitor.live.watching import Watcher
from roleprobe.monitor.prompt_marks import OtherPrompt
from roleprobe.monitor.threshold import NEVER
from roleprobe.questions.question import Question

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    question: str
    answer: str
    """What was scored: a letter, or the text of an open answer."""
    p_wrong: float | None
    """None unless `status` is `answered`."""
    flagged: bool | None
    """None also under a prompt that the threshold was not set for."""
    confidence: float | None
    """The model's own probability for the answer. None for a given reply that holds none."""
    status: str
    id: str | int | None = None
    reply: str = ""
    """The text in which the answer was found."""
    unfamiliar: bool | None = None
    """The state lies further out than 95% of those that the monitor was set on."""
    reason: str | None = None
    """Why `flagged` is None."""
    logged: bool = False
    """The answer came with the question, and was not written in this run."""


class Monitor:
    """A study's saved probe, which gives an answer its probability of being wrong."""

    def __init__(
        self,
        folder: str | Path,
        model: Any = None,
        cache: str | Path | None = None,
        *,
        tokenizer: Any = None,
    ) -> None:
        """`model` is one that is loaded already, or where the weights are now, if they have moved.

        `cache` keeps the new answers of a model that the monitor loads itself.
        """
        self._folder = Path(folder).expanduser()
        self._saved = saved = read_monitor(self._folder)
        self.card = saved.card
        with TemporaryDirectory(prefix="roleprobe-") as scratch:
            self._model = MonitoredModel(
                saved, model, tokenizer, Path(cache or scratch).expanduser()
            )
        if cache and self._model.is_borrowed:
            log.warning("A loaded model may change between calls, so the cache is not used.")
            cache = None
        self._answering = Answering(self._model, self.card, cache)
        self._drift = Drift(known) if (known := saved.reference.familiar) else None
        self._has_explained = False
        if self.card.recalibrated and self.card.other_prompts is None:
            log.warning(
                "Version 0.2 did not record the prompt that %s was recalibrated under, so it is "
                "taken for the study's. If it was that of your `messages`, recalibrate again.",
                folder,
            )
        if self.card.threshold >= NEVER:
            log.warning(
                "The monitor in %s never flags: too few right answers set its threshold. Give it "
                "more with `roleprobe evaluate --recalibrate`, or use `p_wrong` alone.",
                folder,
            )

    def prompt(self, question: Question | str) -> str:
        """The study's prompt for a question, in the chat format. It holds the special tokens."""
        asked = Question(question) if isinstance(question, str) else question
        return self._model.chat.prompt(self._model.role, self._answering.fitting(asked)).text

    def score(self, questions: Iterable[Question]) -> Iterator[Scored]:
        """In order. An answer monitor scores a question's `response`. Others are answered first."""
        asked = [self._answering.fitting(question) for question in questions]
        return (self._scored(answered) for answered in self._answering.answers(asked))

    @contextmanager
    def watch(self) -> Iterator[list[Scored]]:
        """Inside, each call of `generate` in this thread adds its replies' scores to this list."""
        model, card = self._model, self.card
        if not model.is_borrowed:
            raise UserError("To watch your model, pass it in: `Monitor(folder, model)`.")
        if model.role.reasoning_tokens and not card.reads_answer:
            raise UserError(
                "This monitor reads a state after the study's own cue, which your `generate` does "
                "not write. Use the study's `answer_monitor`."
            )
        scores: list[Scored] = []
        options = card.options * card.multiple_choice
        with Watcher(model, options, lambda found: scores.append(self._scored(found))).watching():
            yield scores

    def evaluate(
        self,
        questions: Iterable[Question],
        recalibrate: str | os.PathLike[str] | None = None,
        *,
        false_alarm_rate: float | None = None,
        grader: str | Callable[..., bool | None] | None = None,
    ) -> dict[str, Any]:
        """Measure it on questions with gold answers or grades. `recalibrate` is a new folder."""
        asked = [self._answering.fitting(question) for question in questions]
        job = Measurement(
            self._saved, self._folder, self._model, asked, recalibrate, false_alarm_rate, grader
        )
        answers = self._answering.answers(job.questions)
        for answered in with_progress(answers, len(job.questions), "Scoring"):
            self._is_unfamiliar(answered.row)
            job.add(answered)
        return job.result()

    def _scored(self, answered: Answered) -> Scored:
        question, row, prompt = answered
        columns, p_wrong, flagged = row.columns, None, None
        reason: str | None = f"There is no answer to score: its status is {columns['status']}."
        if columns["status"] == "answered":
            p_wrong = float(expit(self._saved.log_odds(self._state(row), columns)))
            reason = self._why_uncalibrated(prompt)
            flagged = None if reason else p_wrong > self.card.threshold
        return Scored(
            *(question.text, columns["answer"], p_wrong, flagged, columns["top_probability"]),
            status=columns["status"],
            id=question.user_id if question.number is None else question.number,
            reply=columns["reply"],
            unfamiliar=self._is_unfamiliar(row),
            reason=reason,
            logged=question.response is not None,
        )

    def _state(self, row: Row) -> np.ndarray:
        return row.states[self._model.readout][0]

    def _why_uncalibrated(self, prompt: OtherPrompt | None) -> str | None:
        card = self.card
        marks = card.other_prompts or ()
        if any(mark.fits(prompt) for mark in marks) if prompt else card.under_study_prompt:
            return None
        source = "those that the monitor was recalibrated under" if marks else "the study's"
        reason = (
            f"This prompt is not {'among ' * bool(marks)}{source}, so the threshold does not hold. "
            "Recalibrate on `messages` with this prompt (`roleprobe evaluate --recalibrate`)"
            f"{', or ask with `monitor.prompt`' * card.under_study_prompt}."
        )
        if not self._has_explained:
            self._has_explained = True
            log.warning("`flagged` is None. %s", reason)
        return reason

    def _is_unfamiliar(self, row: Row) -> bool | None:
        known = self._saved.reference.familiar
        if not (self._drift and known and row.columns["status"] == "answered"):
            return None
        if warning := self._drift.warning(distance := known.distance(self._state(row))):
            log.warning("%s", warning)
        return known.is_far(distance)
