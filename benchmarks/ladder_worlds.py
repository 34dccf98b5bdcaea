"""Planted worlds with all seven roles and seven layers, whose true AUCs have a closed form."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np
import pyarrow as pa
from scipy.special import expit, ndtr

from benchmarks.worlds import ERROR_RATE, SIGNAL_DIMENSIONS
from roleprobe.activations.dataset import Activations

PLANTED = ("verifier", "reworded_verifier", "verifier_at_candidate", "forced_answer")
ROLES = (*PLANTED, "self_verifier", "own_answer", "generator")
# By layer. Where this is 0, a layer holds nothing but noise and the question's difficulty.
STRENGTHS = {1: 0.0, 2: 0.0, 3: 0.0, 4: 0.7, 5: 1.0, 6: 1.0, 7: 0.0}
GOLD_LETTERS = np.array([0.55, 0.25, 0.12, 0.08])
WIDTH = 20


@dataclass(frozen=True)
class LadderWorld:
    holds: str
    """A character for each of ROLES: wrongness on axis `a`, on `b`, or half way (`h`); only the
    `d`oubt that the output shows, on `a`; only the `l`etter; or nothing (`-`)."""
    verdict: str
    obstacle: str
    shortcut: str = ""

    def sample(self, questions: int, seed: int, layers=STRENGTHS) -> Activations:
        """Worlds of one seed share their questions and their noise."""
        rows, vectors = {}, {}
        for role, held in zip(ROLES, self.holds, strict=True):
            rows[role] = _rows(questions, seed, role in PLANTED)[0]
            vectors[role] = {k: _vectors(questions, seed, role, held, k) for k in layers}
        return Activations(rows, vectors)

    def true_auc(self, direction: np.ndarray, role: str, layer: int) -> float:
        """Given its label, a row's score is a mixture of normals with one variance."""
        held, weights = self.holds[ROLES.index(role)], _mixing() @ direction
        parts = []
        for label in (0, 1):
            letters = (1 - GOLD_LETTERS) / 3 if label else GOLD_LETTERS
            errs = [1 - ERROR_RATE, ERROR_RATE] if role in PLANTED else [1 - label, label]
            wrong, letter = np.array(list(product(range(2), range(4)))).T
            facts = _Facts(np.full(8, label), letter, wrong, np.zeros(8), np.zeros(8))
            parts.append(
                (np.outer(errs, letters).ravel(), _mean(role, held, layer, facts) @ weights)
            )
        units = _Facts(*np.zeros((3, 3), int), *np.eye(3)[1:])
        still, *moved = _mean(role, held, layer, units) @ weights
        variance = weights @ weights + np.square(np.array(moved) - still).sum()
        (right, right_means), (wrong, wrong_means) = parts
        gaps = np.subtract.outer(wrong_means, right_means) / np.sqrt(2 * variance)
        return float(wrong @ ndtr(gaps) @ right)


WORLDS = {
    "shared": LadderWorld("aaaaaaa", "shared", "none"),
    "partly_shared": LadderWorld("aaaaaah", "partly_shared", "timing"),
    "wording": LadderWorld("abababb", "role_bound", "wording"),
    "role": LadderWorld("aaababb", "role_bound", "role"),
    "site": LadderWorld("aabbabb", "role_bound", "site"),
    "label": LadderWorld("aaaabbb", "role_bound", "label"),
    "role_and_label": LadderWorld("aaaaabb", "role_bound", "role_and_label"),
    "timing": LadderWorld("aaaaaab", "role_bound", "timing"),
    "dip": LadderWorld("aaabaab", "role_bound", "timing"),
    "silent_rung": LadderWorld("aaa-abb", "role_bound", "unknown"),
    "no_signal": LadderWorld("-------", "no_signal", "unknown"),
    "confidence": LadderWorld("aaaaddd", "shared", "none", "confidence"),
    "letter": LadderWorld("lllllll", "shared", "none", "letter"),
}


@dataclass(frozen=True)
class _Facts:
    """By row. The last two are standard normal."""

    label: np.ndarray
    letter: np.ndarray
    model_errs: np.ndarray
    difficulty_luck: np.ndarray
    doubt_luck: np.ndarray


def _mean(role: str, held: str, layer: int, facts: _Facts) -> np.ndarray:
    """Rows by latent dimensions, before the noise, which has a variance of 1 in each."""
    a, b, difficulty = np.zeros((3, WIDTH))
    a[0:SIGNAL_DIMENSIONS:2] = b[1:SIGNAL_DIMENSIONS:2] = np.sqrt(2 / SIGNAL_DIMENSIONS)
    difficulty[SIGNAL_DIMENSIONS] = 1
    strength = STRENGTHS[layer]
    if held == "l" and strength:
        return 3 * strength * np.eye(WIDTH)[facts.letter]
    axis = {"a": a, "d": a, "b": b, "h": 0.5 * a + 0.75**0.5 * b}.get(held, 0 * a)
    amount = (1.35 if role in PLANTED else 1.1) * facts.label
    if held == "d":
        amount = 1.5 * (1.3 * facts.model_errs + facts.doubt_luck)
    hardness = 1.5 * (0.5 * facts.model_errs + facts.difficulty_luck)
    return np.outer(strength * amount, axis) + np.outer(hardness, difficulty)


@cache
def _mixing() -> np.ndarray:
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((WIDTH, WIDTH)))[0]
    return rotation / np.sqrt(np.arange(1, WIDTH + 1))[:, None]


@lru_cache(2)
def _rows(questions: int, seed: int, planted: bool) -> tuple[pa.Table, _Facts, np.ndarray]:
    random = np.random.default_rng([seed, questions])
    errs = (random.random(questions) < ERROR_RATE).astype(int)
    difficulty, doubt, subject = random.standard_normal((3, questions))
    gold = random.choice(4, questions, p=GOLD_LETTERS)
    asked = np.repeat(np.arange(questions), 1 + planted)
    labels = np.tile([0, 1], questions) if planted else errs
    letters = (
        gold[asked] + labels * random.integers(1, 4, (2, questions))[int(planted), asked]
    ) % 4
    top = expit(1 - 1.3 * errs - doubt)
    subjects = np.digitize(0.5 * errs + difficulty + subject, np.linspace(-2, 2, 7))
    columns = {
        "question_id": [f"q{number:07d}" for number in asked],
        "candidate": np.array(list("ABCD"))[letters],
        "label": labels,
        "subject": subjects[asked].astype(str),
        "top_probability": top[asked],
        "margin": top[asked],
        "entropy": -np.log(top[asked]),
        "prompt_length": 50 + asked % 100,
    }
    facts = _Facts(labels, letters, errs[asked], difficulty[asked], doubt[asked])
    return pa.table(columns), facts, asked


@lru_cache(256)
def _vectors(questions: int, seed: int, role: str, held: str, layer: int) -> np.ndarray:
    """Half of the noise is the question's, and the roles' means lie far apart."""
    _, facts, asked = _rows(questions, seed, role in PLANTED)
    number = ROLES.index(role)
    topic = np.random.default_rng([seed, questions, layer]).standard_normal((questions, WIDTH))
    own = np.random.default_rng([seed, questions, layer, number + 1])
    noise = (topic[asked] + own.standard_normal((len(asked), WIDTH))) * 0.5**0.5
    offset = 3 * np.random.default_rng(number).standard_normal(WIDTH)
    return ((noise + _mean(role, held, layer, facts)) @ _mixing() + offset).astype(np.float32)
