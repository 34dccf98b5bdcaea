"""Simulated models with all seven roles, whose true AUCs and sides are known.

A model has a graded belief in each of four candidates, and answers with the one that it believes
most. It has one state for each candidate, and its own rows are those of the candidate it chose.
"""

import zlib
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
from scipy.special import entr, ndtr, softmax

from roleprobe.activations.dataset import Activations

PLANTED = ("verifier", "reworded_verifier", "verifier_at_candidate", "forced_answer")
STATES = (*PLANTED, "generator")
CHOSEN_FROM = {"self_verifier": "verifier", "own_answer": "forced_answer", "generator": "generator"}
STRENGTHS = {1: 0.0, 2: 0.0, 3: 0.5, 4: 0.7, 5: 1.0, 6: 1.0, 7: 1.0}
GOLD_LETTERS = np.array([0.55, 0.25, 0.12, 0.08])
WIDTH = 16
# By name, the cosine with the verifier's axis.
AXES = {"a": 1.0, "h": 0.5, "b": 0.0}
POPULATION = 400_000
QUANTILES = 1000


@dataclass(frozen=True)
class Questions:
    gold: np.ndarray
    distractor: np.ndarray
    belief: np.ndarray
    """Questions by candidates."""

    @classmethod
    def drawn(cls, count: int, random: np.random.Generator) -> "Questions":
        gold, belief = random.choice(4, count, p=GOLD_LETTERS), random.normal(size=(count, 4))
        belief[np.arange(count), gold] += random.normal(1.5, 1.5, count)
        return cls(gold, (gold + random.integers(1, 4, count)) % 4, belief)

    @cached_property
    def choice(self) -> np.ndarray:
        return self.belief.argmax(1)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """In rising order."""
        return np.sort(softmax(self.belief, 1))

    @cached_property
    def disbelief(self) -> np.ndarray:
        """How far a candidate lies behind the best of the others."""
        second, first = np.sort(self.belief)[:, -2:, None].transpose(1, 0, 2)
        return np.where(self.belief == first, second, first) - self.belief

    def amount(self, holds: str) -> np.ndarray:
        """Questions by candidates: how far a state lies along its axis."""
        is_wrong, disbelief = np.arange(4) != self.gold[:, None], self.disbelief
        return {
            "truth": 1.3 * is_wrong,
            "belief": 0.9 * disbelief,
            "both": 1.2 * is_wrong + 0.1 * disbelief,
            "even": 0.6 * is_wrong + 0.22 * disbelief,
            "choice": 2.5 * (disbelief > 0),
            "letter": np.broadcast_to([0, 2.0, 3.0, 3.5], is_wrong.shape),
            "nothing": np.zeros(is_wrong.shape),
        }[holds]


@dataclass(frozen=True)
class LadderWorld:
    holds: str
    """What a candidate's state shows: a key of `Questions.amount`."""
    axes: str
    """A key of AXES for each of STATES."""
    verdict: str
    sides_with: str
    obstacles: tuple[str, ...] = ()
    shortcut: str = ""
    layers: tuple[int, ...] = (3, 5, 6)
    generator_holds: str = ""
    """Of the answer that is to come, where that is not `holds`."""
    generator_axes: tuple[tuple[int, str], ...] = ()
    """At the layers where it lies on another."""

    def sample(self, questions: int, seed: int, layers=None) -> Activations:
        random = np.random.default_rng([seed, questions, zlib.crc32(repr(self).encode())])
        asked, each = Questions.drawn(questions, random), np.arange(questions)
        planted = each.repeat(2), np.column_stack([asked.gold, asked.distractor]).ravel()
        places = dict.fromkeys(PLANTED, planted) | dict.fromkeys(CHOSEN_FROM, (each, asked.choice))
        vectors: dict[str, dict[int, np.ndarray]] = {role: {} for role in places}
        for layer in layers or self.layers:
            # Half of the noise is the question's, and the roles' means lie far apart.
            topic, states = random.standard_normal((questions, 1, WIDTH)), {}
            for number, role in enumerate(STATES):
                noise = (topic + random.standard_normal((questions, 4, WIDTH))) * 0.5**0.5
                signal = asked.amount(self._holds(role))[..., None] * self.axis(role, layer)
                offset = 3 * np.random.default_rng(number).standard_normal(WIDTH)
                states[role] = (noise + signal) @ mixing() + offset
            for role, place in places.items():
                vectors[role][layer] = states[CHOSEN_FROM.get(role, role)][place].astype(np.float32)
        return Activations({role: _rows(asked, *place) for role, place in places.items()}, vectors)

    def axis(self, role: str, layer: int) -> np.ndarray:
        """In coordinates where the noise has a variance of 1 in every direction."""
        name = self.axes[STATES.index(CHOSEN_FROM.get(role, role))]
        cosine = AXES[dict(self.generator_axes).get(layer, name) if role == "generator" else name]
        axis = np.tile([cosine, np.sqrt(1 - cosine**2)], WIDTH // 2)
        return STRENGTHS[layer] * axis / np.linalg.norm(axis)

    def ideal_direction(self, role: str, layer: int) -> np.ndarray:
        return np.linalg.solve(mixing(), self.axis(role, layer))

    def true_value(
        self, direction: np.ndarray, role: str, layer: int, measure: str = "auc"
    ) -> float:
        """Of a probe on endless fresh questions. `measure` is `auc` or one of `sides.csv`."""
        weights = mixing() @ direction
        slope = weights @ self.axis(role, layer) / np.linalg.norm(weights)
        return float(ndtr(slope * _gaps(self._holds(role), role in PLANTED, measure)).mean())

    def _holds(self, role: str) -> str:
        return (role == "generator" and self.generator_holds) or self.holds


ONE_BEST, THREE_TIED = (3, 4, 5), (5, 6, 7)
WORLDS = {
    "truth": LadderWorld("truth", "aaaaa", "shared", "key"),
    "belief": LadderWorld("belief", "aaaaa", "shared", "model", ("label",), "confidence"),
    "both": LadderWorld("both", "aaaaa", "shared", "key", layers=ONE_BEST),
    "both_evenly": LadderWorld("even", "aaaaa", "shared", "unknown"),
    "wording": LadderWorld("truth", "abaah", "partly_shared", "key", ("wording", "timing")),
    "site": LadderWorld("truth", "aabbb", "role_bound", "key", ("site",), layers=ONE_BEST),
    "role": LadderWorld("truth", "aaabb", "role_bound", "key", ("role",)),
    "label": LadderWorld(
        "choice", "aaaab", "role_bound", "model", ("label",), generator_holds="truth"
    ),
    "timing": LadderWorld("truth", "aaaab", "role_bound", "key", ("timing",), layers=ONE_BEST),
    "tied_layers": LadderWorld(
        *("truth", "aaaaa", "partly_shared", "key", ("timing",)),
        layers=THREE_TIED,
        generator_axes=((6, "h"), (7, "b")),
    ),
    "letter": LadderWorld("letter", "aaaaa", "shared", "key", shortcut="letter"),
    "no_signal": LadderWorld("nothing", "aaaaa", "no_signal", "unknown"),
}


@cache
def mixing() -> np.ndarray:
    """Variance falls as 1/rank."""
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, WIDTH)))[0]
    return rotation / np.sqrt(np.arange(1, WIDTH + 1))[:, None]


@cache
def _population() -> Questions:
    return Questions.drawn(POPULATION, np.random.default_rng(0))


@cache
def _amounts(holds: str) -> np.ndarray:
    """Of the population's gold answers, distractors and own answers."""
    asked = _population()
    candidates = np.column_stack([asked.gold, asked.distractor, asked.choice])
    return np.take_along_axis(asked.amount(holds), candidates, 1).T


@cache
def _gaps(holds: str, planted: bool, measure: str) -> np.ndarray:
    """Quantiles of a pair's difference along the axis, over the spread of its noise."""
    asked = _population()
    errs, (gold, distractor, own) = asked.choice != asked.gold, _amounts(holds)
    if measure.startswith("sides_with_model"):
        # Both rows are of one question, whose half of the noise cancels.
        by_confidence = (gold - own)[errs][np.argsort(asked.probabilities[errs, -1])]
        thirds = zip(("unsure", "middle", "sure"), np.array_split(by_confidence, 3), strict=True)
        gaps = dict(thirds).get(measure.rpartition("_")[2], by_confidence)
    else:
        kept = {"auc": slice(None), "auc_known": ~errs, "auc_missed": errs}[measure]
        wrong, right = (distractor[kept], gold[kept]) if planted else (own[errs], own[~errs])
        gaps = (np.resize(wrong, POPULATION) - np.resize(right[::-1], POPULATION)) / np.sqrt(2)
    return np.sort(gaps)[((np.arange(QUANTILES) + 0.5) / QUANTILES * len(gaps)).astype(int)]


def _rows(asked: Questions, question: np.ndarray, candidate: np.ndarray) -> pa.Table:
    probabilities = asked.probabilities[question]
    return pa.table(
        {
            "question_id": [f"q{number:07d}" for number in question],
            "candidate": np.array(list("ABCD"))[candidate],
            "label": (candidate != asked.gold[question]).astype(int),
            "subject": (question % 8).astype(str),
            "top_probability": probabilities[:, -1],
            "margin": probabilities[:, -1] - probabilities[:, -2],
            "entropy": entr(probabilities).sum(1),
            "prompt_length": 50 + question % 100,
        }
    )
