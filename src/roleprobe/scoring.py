"""Applies a saved monitor to new questions, in the forward pass that answers them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from roleprobe.errors import UserError
from roleprobe.extraction.loading import Loader
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.replies import Row
from roleprobe.extraction.settings import Extraction
from roleprobe.models.files import locate
from roleprobe.monitor.format import read_monitor
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.questions.question import Question
from roleprobe.questions.store import Item

# For fewer, checking a faster way costs more than it saves.
LEAST_TO_SHARE = 8


@dataclass(frozen=True)
class Scored:
    question: str
    answer: str
    """A letter, or the text of an open answer."""
    p_wrong: float | None
    """None unless `status` is `answered`."""
    flagged: bool | None
    confidence: float
    """The model's own probability for its answer."""
    status: str


class Monitor:
    def __init__(
        self, folder: str | Path, model: str | None = None, cache: str | Path | None = None
    ) -> None:
        """`model` is where the same weights are now, if they have moved. `cache` keeps results."""
        self.card, self._probe = read_monitor(Path(folder))
        self._scratch = TemporaryDirectory(prefix="roleprobe-")
        self._cache = Path(cache or self._scratch.name)
        changes = {"dtype": self.card.identity["dtype"]}
        if model and model != self.card.model.id:
            changes |= {"id": model, "revision": None}
        checkpoint = self.card.model.model_copy(update=changes)
        self._loader = Loader(locate(checkpoint, self._cache), allow_gpu=True)
        if self._loader.identity != self.card.identity:
            raise UserError(
                f"The monitor in {folder} was trained on {self.card.model.id} with the weights "
                f"{self.card.identity}, but {checkpoint.id} has {self._loader.identity}. A probe "
                "means nothing on another model: use that one, or run the study on this one."
            )

    def score(self, questions: Sequence[Question]) -> Iterator[Scored]:
        card = self.card
        if any(bool(question.choices) != card.multiple_choice for question in questions):
            kind = "multiple-choice" if card.multiple_choice else "open"
            raise UserError(f"This monitor was trained on {kind} questions. Give it only those.")
        way = "auto" if len(questions) >= LEAST_TO_SHARE else "alone"
        # Without their gold answers, which must not touch a score.
        items = [
            Item(Question(q.text, q.choices, None, (), q.subject, q.origin)) for q in questions
        ]
        settings = Extraction.model_validate({"cache": self._cache, "way": way})
        generator = card.prompt.roles[0].model_copy(update={"examples": card.examples})
        role_set = card.prompt.model_copy(update={"roles": (generator,)})
        runner = QuestionRunner(
            self._loader, role_set, items, [card.layer], [card.readout], settings, card.final_norm
        )
        if runner.example_prompt_hash != card.example_prompt_hash:
            raise UserError(
                "The tokenizer, chat template or built-in prompt is not the one that this monitor "
                "was trained with. Restore it, or run the study again."
            )
        rows = (found["generator"][0] for found in runner.rows())
        return (self._scored(q, row) for q, row in zip(questions, rows, strict=True))

    def _scored(self, question: Question, row: Row) -> Scored:
        columns, p_wrong, flagged = row.columns, None, None
        if columns["status"] == "answered":
            confidence = confidence_features(*(np.array([columns[c]]) for c in CONFIDENCE_COLUMNS))
            score = self._probe.score(row.states[self.card.readout])
            p_wrong = float(self.card.calibration.p_wrong(score, confidence)[0])
            flagged = p_wrong > self.card.threshold
        answer, top = columns["answer"], columns["top_probability"]
        return Scored(question.text, answer, p_wrong, flagged, top, columns["status"])
