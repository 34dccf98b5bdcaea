"""A monitor's folder: `monitor.json`, `probe.safetensors` and `reference.safetensors`."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError
from scipy.special import expit

from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import file_digest
from roleprobe.files.ownership import replacing
from roleprobe.files.swap import recover
from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.models.settings import Checkpoint
from roleprobe.monitor.prompt_marks import PromptMark
from roleprobe.monitor.reference import Reference
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.probes.probe import Probe
from roleprobe.prompts.settings import RoleSet
from roleprobe.settings import Settings

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
CARD, PROBE, REFERENCE = FILES = "monitor.json", "probe.safetensors", "reference.safetensors"


class Calibration(Settings):
    """Logistic weights on the probe's score, then on the confidence features if they are used."""

    weights: tuple[float, ...]
    bias: float

    @property
    def uses_confidence(self) -> bool:
        return len(self.weights) > 1

    def log_odds(self, scores: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        features = np.column_stack([scores, confidence])[:, : len(self.weights)]
        return features @ np.array(self.weights) + self.bias

    def p_wrong(self, scores: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(scores, confidence))


class Estimate(Settings):
    value: float
    low: float
    high: float


class Card(Settings):
    format_version: int = FORMAT_VERSION
    model: Checkpoint
    identity: dict[str, str | None]
    prompt: RoleSet
    example_prompt_hash: str
    """Of a fixed question's token ids: tells when the tokenizer or chat template is another."""
    examples: str | None = None
    """The few-shot examples that stood before each question."""
    whole_replies: bool = False
    """Its study read logged replies or reasoning, and so a logged answer is read in its reply."""
    multiple_choice: bool
    options: int = 4
    """How many most questions had. Assumed for a prompt whose own cannot be counted."""
    layer: int
    readout: str
    final_norm: bool = False
    probe_kind: str
    probe_sha256: str = ""
    reference_sha256: str = ""
    trained_on_forced_answers: bool = False
    recalibrated: bool = False
    under_study_prompt: bool = True
    """Whether the threshold holds under `prompt`."""
    other_prompts: tuple[PromptMark, ...] | None = None
    """Those that recalibrating set it under. Format 2 did not record them."""
    calibration: Calibration
    false_alarm_rate: float
    threshold: float
    threshold_answers: int | None = None
    """How many right answers set the threshold."""
    false_alarm_range: tuple[float, float] | None = None
    """Where the real rate of a threshold that was set on so many lies, 19 times in 20."""
    detection_rate: float | None
    held_out_auc: Estimate
    confidence_auc: Estimate
    gain_over_confidence: Estimate
    beats_confidence: bool
    rival: str | None = None
    """Its study's best detector without hidden states. Formats 1 and 2 have none."""
    rival_auc: Estimate | None = None
    gain_over_rival: Estimate | None = None
    note: str

    @property
    def reads_answer(self) -> bool:
        """Whether it is an `answer_monitor`."""
        return self.prompt.roles[0].readout == "candidate"


class SavedMonitor(NamedTuple):
    card: Card
    probe: Probe
    reference: Reference

    @property
    def holds_a_question(self) -> bool:
        """Format 2 took one of the study's rows as its witness."""
        return self.card.format_version == 2 and self.reference.witness is not None

    def log_odds(self, state: np.ndarray, columns: Mapping[str, Any]) -> float:
        """That one answer is wrong, from its state and its row of `answers/`."""
        confidence = confidence_features(*(np.array([columns[c]]) for c in CONFIDENCE_COLUMNS))
        return float(self.card.calibration.log_odds(self.probe.score(state[None]), confidence)[0])


def write_monitor(monitor: SavedMonitor, folder: Path) -> None:
    card, probe, reference = monitor
    if monitor.holds_a_question:
        reference = replace(reference, witness=None)
        log.warning(
            "The monitor of version 0.2 holds a study question, by which it knows its model. The "
            "copy is without it, and takes only a model that is loaded as the study's was."
        )
    paths = {key: _without_home(getattr(card.model, key)) for key in ("id", "adapter")}
    with replacing(folder, FILES) as staged:
        write_tensors(staged / PROBE, probe.tensors())
        write_tensors(staged / REFERENCE, reference.tensors())
        changes = {
            "format_version": FORMAT_VERSION,
            "model": card.model.model_copy(update=paths),
            "probe_sha256": file_digest(staged / PROBE),
            "reference_sha256": file_digest(staged / REFERENCE),
        }
        write_text(staged / CARD, card.model_copy(update=changes).model_dump_json(indent=2) + "\n")


def read_monitor(folder: Path) -> SavedMonitor:
    recover(folder)
    try:
        content = json.loads((folder / CARD).read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise UserError(f"{folder} has a newer format. Upgrade roleprobe to use it.")
        card = Card.model_validate(content)
        tensors = _intact(folder / PROBE, card.probe_sha256)
        known = _intact(folder / REFERENCE, card.reference_sha256) if card.reference_sha256 else {}
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise UserError(
            f"{folder} is no monitor ({error}). Give a run's results/<dataset>/<model>/monitor, "
            "or its answer_monitor, which a study has unless its ladder is off."
        ) from None
    return SavedMonitor(card, Probe.from_tensors(tensors), Reference.from_tensors(known))


def _without_home(name: str | None) -> str | None:
    """A local model's path stays, since the monitor loads it. The user's name need not."""
    if name and Path(name).is_relative_to(Path.home()) and Path.home().name:
        return str("~" / Path(name).relative_to(Path.home()))
    return name


def _intact(path: Path, sha256: str) -> dict[str, np.ndarray]:
    if file_digest(path) != sha256:
        raise UserError(f"{path} is damaged or another monitor's. Copy the folder again.")
    return read_tensors(path)[0]
