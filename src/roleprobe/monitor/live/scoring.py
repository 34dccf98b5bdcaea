"""`roleprobe.Monitor`: a saved monitor, on new answers, given ones or the caller's `generate`."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.special import expit

from roleprobe.errors import UserError
from roleprobe.extraction.progress import with_progress
from roleprobe.extraction.replies import Row
from roleprobe.monitor.familiarity import Drift
from roleprobe.monitor.format import read_monitor
from roleprobe.monitor.live.answering import Answering
from roleprobe.monitor.live.measuring import Measurement
from roleprobe.monitor.live.model import MonitoredModel
from roleprobe.monitor.live.watching import Watcher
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
    confidence: float | None
    """The model's own probability for the answer. None for a given reply that holds none."""
    status: str
    id: str | int | None = None
    reply: str = ""
    """The text in which the answer was found."""
    unfamiliar: bool | None = None
    """The state lies further out than 95% of those that the monitor was set on."""


class Monitor:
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
        rows = self._answering.rows(asked)
        return (self._scored(question, row) for question, row in zip(asked, rows, strict=True))

    @contextmanager
    def watch(self) -> Iterator[list[Scored]]:
        """Inside, each call of the model's `generate` adds its replies' scores to this list."""
        model, card = self._model, self.card
        if not model.is_borrowed:
            raise UserError("To watch your model, pass it in: `Monitor(folder, model)`.")
        if model.role.reasoning_tokens and not card.reads_answer:
            raise UserError(
                "This monitor reads a state after the study's own cue, which your `generate` does "
                "not write. Use the study's `answer_monitor`."
            )
        scores: list[Scored] = []
        watcher = Watcher(
            model.reader, model.role, model.loader.stop_tokens, card.options * card.multiple_choice
        )
        with watcher.watching(lambda text, row: scores.append(self._scored(Question(text), row))):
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
        job = Measurement(self._saved, self._folder, asked, recalibrate, false_alarm_rate, grader)
        rows = with_progress(self._answering.rows(job.questions), len(job.questions), "Scoring")
        for question, row in zip(job.questions, rows, strict=True):
            self._scored(question, row)
            job.add(question, row)
        return job.result()

    def _scored(self, question: Question, row: Row) -> Scored:
        columns, p_wrong, flagged, unfamiliar = row.columns, None, None, None
        if columns["status"] == "answered":
            state = row.states[self._model.readout][0]
            p_wrong = float(expit(self._saved.log_odds(state, columns)))
            flagged = p_wrong > self.card.threshold
            if self._drift and (known := self._saved.reference.familiar):
                unfamiliar = known.is_far(distance := known.distance(state))
                if warning := self._drift.warning(distance):
                    log.warning("%s", warning)
        return Scored(
            *(question.text, columns["answer"], p_wrong, flagged, columns["top_probability"]),
            status=columns["status"],
            id=question.user_id if question.number is None else question.number,
            reply=columns["reply"],
            unfamiliar=unfamiliar,
        )
