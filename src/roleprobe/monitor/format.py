"""`monitor/`: `monitor.json` and `probe.safetensors`."""

import json
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from scipy.special import expit

from roleprobe.atomic import write_text
from roleprobe.errors import UserError
from roleprobe.hashing import file_digest
from roleprobe.models.settings import Checkpoint
from roleprobe.probes.probe import Probe
from roleprobe.prompts.settings import RoleSet
from roleprobe.settings import Settings
from roleprobe.tensors import read_tensors, write_tensors

FORMAT_VERSION = 1
CARD, PROBE = "monitor.json", "probe.safetensors"


class Calibration(Settings):
    """Logistic weights on the probe's score, then on the confidence features if they are used."""

    weights: tuple[float, ...]
    bias: float

    @property
    def uses_confidence(self) -> bool:
        return len(self.weights) > 1

    def p_wrong(self, scores: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        features = np.column_stack([scores, confidence])[:, : len(self.weights)]
        return expit(features @ np.array(self.weights) + self.bias)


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
    multiple_choice: bool
    layer: int
    readout: str
    final_norm: bool = False
    probe_kind: str
    probe_sha256: str = ""
    calibration: Calibration
    false_alarm_rate: float
    threshold: float
    detection_rate: float
    held_out_auc: Estimate
    confidence_auc: Estimate
    gain_over_confidence: Estimate
    beats_confidence: bool
    note: str


def write_monitor(card: Card, probe: Probe, folder: Path) -> None:
    write_tensors(folder / PROBE, probe.tensors())
    card = card.model_copy(update={"probe_sha256": file_digest(folder / PROBE)})
    write_text(folder / CARD, card.model_dump_json(indent=2) + "\n")


def read_monitor(folder: Path) -> tuple[Card, Probe]:
    try:
        content = json.loads((folder / CARD).read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise UserError(f"{folder} has a newer format. Upgrade roleprobe to use it.")
        card = Card.model_validate(content)
        intact = file_digest(folder / PROBE) == card.probe_sha256
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise UserError(
            f"{folder} is no monitor ({error}). Give a run's results/<dataset>/<model>/monitor."
        ) from None
    if not intact:
        raise UserError(f"{folder / PROBE} is damaged or another monitor's. Copy the folder again.")
    return card, Probe.from_tensors(read_tensors(folder / PROBE)[0])
