"""Is privileged access shown where it is planted, and only there?"""

from argparse import Namespace
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import Parallel, delayed
from scipy.special import expit
from threadpoolctl import threadpool_limits

from roleprobe.activations.dataset import Activations
from roleprobe.findings.peers import against_peer
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap

QUESTIONS, STUDIES, RESAMPLES = 1000, 150, 500
# The tests use lower seeds.
FIRST_SEED = 1000
LEFT_OUT = 0.05
# Choosing C would take five times the fits.
PROBE = Probing(C=1e-2)


@dataclass(frozen=True)
class Planted:
    """A model that errs by the question's difficulty, by a cause of its own, and by luck."""

    private: float = 0
    """How strongly its states hold the cause of its own."""
    clarity: float = 1
    """How strongly they hold the difficulty."""
    luck: float = 1
    """How far its errors are luck."""
    entangled: bool = False
    """They hold both on one axis."""
    candid: bool = False
    """Its outputs show all that its states hold. Otherwise they show some of the difficulty."""
    width: int = 24
    layers: tuple[int, ...] = (1, 2)

    def sample(self, difficulty: np.ndarray, random: np.random.Generator) -> Activations:
        """It leaves some questions out, and lists the others in an order of its own."""
        ids = random.permutation(len(difficulty))[: round(len(difficulty) * (1 - LEFT_OUT))]
        difficulty, (cause, luck, blur) = difficulty[ids], random.standard_normal((3, len(ids)))
        wrong = difficulty + cause + self.luck * luck > 0.4
        vectors = {}
        for layer in self.layers:
            latent = random.standard_normal((len(ids), self.width))
            latent[:, 0] += self.clarity * difficulty
            latent[:, 0 if self.entangled else 1] += self.private * cause
            vectors[layer] = latent @ np.linalg.qr(random.standard_normal((self.width,) * 2))[0]
        doubt = difficulty + cause + blur / 2 if self.candid else difficulty + 2 * blur
        top = 0.25 + 0.75 * expit(-doubt)
        # The gold answer is A. The options that the model did not choose share what is left.
        answers = np.where(wrong, random.integers(1, 4, len(ids)), 0)
        chances = np.where(np.eye(4, dtype=bool)[answers], top[:, None], (1 - top[:, None]) / 3)
        rows = {
            "question_id": [f"q{number}" for number in ids],
            "label": wrong.astype(int),
            "answer": np.array(list("ABCD"))[answers],
            "options": [4] * len(ids),
            "top_probability": top,
            "margin": top - (1 - top) / 3,
            "entropy": -(chances * np.log(chances)).sum(1),
        }
        return Activations(
            dict.fromkeys(("generator", "verifier"), rows),
            dict.fromkeys(("generator", "verifier"), vectors),
            {"generator": pa.table(rows | {"probabilities": list(chances)})},
        )


PEER = Planted(width=32, layers=(2, 4, 6))
WORLDS = {
    "weak private signal": (Planted(private=1), PEER),
    "private signal": (Planted(private=2), PEER),
    "all but its luck": (Planted(private=4, clarity=4), PEER),
    "only difficulty": (Planted(), PEER),
    "a clearer view of difficulty": (Planted(clarity=2), Planted(clarity=0.5, width=48)),
    "private signal in the peer": (Planted(), Planted(private=1, entangled=True)),
    "private signal that the outputs show": (Planted(private=2, candid=True), PEER),
    "a clearer view than a guessing peer's": (Planted(clarity=2), Planted(clarity=0.5, luck=10)),
}


def sample(world: str, seed: int, questions: int = QUESTIONS) -> list[Activations]:
    """The model, then its peer."""
    random = np.random.default_rng(seed)
    difficulty = random.standard_normal(questions)
    return [model.sample(difficulty, random) for model in WORLDS[world]]


def run_study(world: str, seed: int, questions: int = QUESTIONS) -> dict[str, object]:
    names, resampling = ("", "", "model", "peer"), Bootstrap(resamples=RESAMPLES, seed=seed)
    table = against_peer(names, *sample(world, seed, questions), PROBE, resampling)
    gains = {f"{row.rival}, {row.subset}": row.low > 0 for row in table.itertuples()}
    found = table["access"][0]
    return {
        "world": world,
        "gain in AUC points": table["gain"][0],
        **gains,
        "beats states": found != "not_shown",
        "beats both": found == "beats_both",
    }


def run_seed(seed: int) -> list[dict[str, object]]:
    with threadpool_limits(1):
        return [run_study(world, seed) for world in WORLDS]


def main(args: Namespace) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + STUDIES)
    records = list(chain(*Parallel(args.cores)(map(delayed(run_seed), seeds))))
    print(f"% of {STUDIES} studies of {QUESTIONS} questions that show a gain")
    print((100 * pd.DataFrame(records).groupby("world", sort=False).mean()).round(1).to_string())
