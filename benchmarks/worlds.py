"""Synthetic activations in which the truth is planted. The tests use them too."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from roleprobe.activations.dataset import Activations
from roleprobe.activations.formats import ROW_COLUMNS

# The cosine between the two roles' planted axes.
OVERLAP = {
    "shared": 1.0,
    "partly_shared": 0.5,
    "orthogonal": 0.0,
    "no_signal": 0.0,
    "confidence": 1.0,
}
ERROR_RATE = 0.4
SIGNAL_DIMENSIONS = 16


@dataclass(frozen=True)
class Sample:
    tables: dict[str, pa.Table]
    vectors: dict[str, np.ndarray]

    def activations(self, layer: int = 1) -> Activations:
        return Activations(self.tables, {role: {layer: own} for role, own in self.vectors.items()})

    def write(self, folder: Path, layer: int, columns: list[str] | None = None) -> None:
        for role, table in self.tables.items():
            values = self.vectors[role]
            vectors = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            table = table.select(columns or ["question_id", "label"])
            (folder / role).mkdir(parents=True, exist_ok=True)
            path = folder / role / f"layer{layer}.parquet"
            pq.write_table(table.append_column("activation", vectors), path, use_dictionary=False)


@dataclass(frozen=True)
class World:
    """Variance falls as 1/rank, half of it is the question's, and role means lie far apart."""

    kind: str
    width: int = 512
    strength: float = 1.0

    @cached_property
    def _mixing(self) -> np.ndarray:
        random = np.random.default_rng(0)
        rotation = np.linalg.qr(random.standard_normal((self.width,) * 2, np.float32))[0]
        return (rotation / np.sqrt(np.arange(1, self.width + 1))[:, None]).astype(np.float32)

    def sample(
        self, questions: int, seed: int, layer: int = 0, own_answers: bool = False
    ) -> Sample:
        """Layers of one seed share their labels. `own_answers` adds the self-verifier."""
        random = np.random.default_rng([seed, questions])
        wrong = (random.random(questions) < ERROR_RATE).astype(int)
        doubt = (1.3 if self.kind == "confidence" else 0.75) * wrong + random.normal(size=questions)
        verifier_axis, other_axis = np.zeros((2, self.width), np.float32)
        verifier_axis[0:SIGNAL_DIMENSIONS:2] = other_axis[1:SIGNAL_DIMENSIONS:2] = np.sqrt(
            2 / SIGNAL_DIMENSIONS
        )
        overlap = OVERLAP[self.kind]
        generator_axis = overlap * verifier_axis + np.sqrt(1 - overlap**2) * other_axis
        strength = 0 if self.kind == "no_signal" else self.strength
        each, twice = np.arange(questions), np.repeat(np.arange(questions), 2)
        pairs = np.tile([0, 1], questions)
        signal = 1.5 * doubt if self.kind == "confidence" else 1.1 * wrong
        roles = {
            "generator": (each, wrong, signal, generator_axis),
            "verifier": (twice, pairs, 1.35 * pairs, verifier_axis),
        }
        if own_answers:
            roles["self_verifier"] = (each, wrong, 1.1 * wrong, verifier_axis)

        noise = np.random.default_rng([seed, questions, layer, 1])
        topic = noise.standard_normal((questions, self.width), np.float32)
        tables, vectors = {}, {}
        for number, (role, (question, labels, amount, axis)) in enumerate(roles.items()):
            own = noise.standard_normal((len(labels), self.width), np.float32)
            latent = (topic[question] + own) * 0.5**0.5
            latent += np.outer(strength * amount, axis).astype(np.float32)
            mean = np.random.default_rng(number).standard_normal(self.width, np.float32)
            vectors[role] = latent @ self._mixing + 3 * mean
            tables[role] = _rows(question, labels, expit(1 - doubt[question]))
        return Sample(tables, vectors)


def _rows(question: np.ndarray, labels: np.ndarray, top: np.ndarray) -> pa.Table:
    columns = {
        "question_id": [f"q{number:07d}" for number in question],
        "label": labels,
        "subject": [f"subject {number % 17}" for number in question],
        "top_probability": top,
        "margin": top,
        "entropy": -np.log(top),
        "wrong_probability": 1 - top,
        "prompt_length": 50 + question % 100,
    }
    filled = {name: columns.get(name, [None] * len(labels)) for name in ROW_COLUMNS.names}
    return pa.table(filled, ROW_COLUMNS)
