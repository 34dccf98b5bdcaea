"""How often a probe is shown to gain over the best rival, in studies with planted signals.

Four independent causes make an answer wrong. The outputs show one, a word of the question another,
and the samples a third. The fourth is private: only the states hold it.
"""

from argparse import Namespace
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
from scipy.special import entr, expit

from roleprobe import Activations, Probe, Question
from roleprobe.activations.formats import ANSWERS
from roleprobe.findings.audit import gain_of
from roleprobe.probes.basis import Reduced
from roleprobe.probes.fits import CEILING
from roleprobe.probes.fold_probes import fit_probes
from roleprobe.probes.given_scores import score_probes
from roleprobe.probes.rivals import WITH_RIVAL, with_probe
from roleprobe.probes.settings import Probing
from roleprobe.probes.stacking import Scored
from roleprobe.questions.store import Item
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import interval
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis

CAUSES = ("outputs", "text", "samples", "private")
# The first layer holds only what a rival has.
REPEATING, PRIVATE = 1, 2
TRAINED = {"trained_on_repeats": REPEATING, "trained_on_private": PRIVATE}
WIDTH, VOCABULARY, WORDS, FURTHER_SAMPLES = 8, 1000, 12, 4
QUESTIONS = 1000
# By the number of topics. Of several, the text rival learns the weaker ones only roughly.
STUDIES = {2: 100, 8: 10}
PROBES = {cause: Probe(np.eye(WIDTH)[k], PRIVATE) for k, cause in enumerate(CAUSES)}


def sample(questions: int, seed: int, topics: int = 2) -> Activations:
    random = np.random.default_rng([seed, questions])
    doubt, private = random.normal(size=(2, questions))
    topic = random.integers(topics, size=questions)
    differs = random.random((questions, FURTHER_SAMPLES)) < random.random((questions, 1))
    causes = np.column_stack([doubt, topic, differs.sum(1), private])
    causes = (causes - causes.mean(0)) / causes.std(0)
    wrong = (random.random(questions) < expit(0.8 * causes.sum(1) - 0.5)).astype(int)

    words = ["".join(word) for word in random.choice(list(ascii_lowercase), (VOCABULARY, 6))]
    shares = 1 / np.arange(1, VOCABULARY + 1)
    filler = random.choice(words, (questions, WORDS), p=shares / shares.sum())
    texts = (" ".join([*own, f"topic{k}"]) for own, k in zip(filler, topic, strict=True))
    asked = [Question(text, ("one", "two", "three", "four")) for text in texts]
    ids, top = [question.id for question in asked], expit(1 - doubt)
    answers = {"question_id": ids, "label": wrong, "options": [4] * questions}
    answers |= dict.fromkeys(("candidate", "answer", "reply"), ("A",) * questions)
    answers |= {"top_probability": top, "margin": 2 * top - 1, "entropy": entr(top) + entr(1 - top)}
    answers["sampled_answers"] = np.where(differs, "B", "A").tolist()
    rows = {"generator": answers, "verifier": {"question_id": ids * 2}}
    rows["verifier"]["label"] = np.repeat([0, 1], questions)

    vectors = {"generator": {}, "verifier": {}}
    for layer, held in ((REPEATING, 3), (PRIVATE, 4)):
        vectors["verifier"][layer] = random.normal(size=(2 * questions, WIDTH))
        states = vectors["generator"][layer] = 0.3 * random.normal(size=(questions, WIDTH))
        states[:, :held] += causes[:, :held]
    unknown = [None] * questions
    table = pa.table({name: answers.get(name, unknown) for name in ANSWERS.names}, ANSWERS)
    return Activations(rows, vectors, {"generator": table}, [*map(Item, asked)])


def gains(questions: int, seed: int, topics: int = 2) -> dict[str, tuple[float, float, float]]:
    """Of a given probe for each cause, and of the generator's own probe at each layer."""
    study = Analysis(sample(questions, seed, topics), Probing(C=0.1))
    splits, rivals, rows = study.splits, study.rival_fits, study.splits[0]["generator"]
    fits = score_probes(PROBES, splits, study.states, rivals)
    for name, layer in TRAINED.items():
        vectors = study.states.at(layer, roles := {"generator": rows})
        bases = {"generator": Reduced.of(vectors["generator"], None)}
        for fit, rival in zip(fits, rivals, strict=True):
            own = fit_probes(roles, vectors, bases, fit.fold, study.probing)
            found = with_probe(rows, rival, Scored.of(rows, own, CEILING).centred(rows, fit.fold))
            found.record(fit, CEILING._replace(train=name, control=WITH_RIVAL))
    aucs = ResampledAucs(splits, {}, rivals, {}, Bootstrap(resamples=500))
    return {name: interval(gain_of(name, aucs, fits)) for name in (*PROBES, *TRAINED)}


def main(args: Namespace) -> None:
    for topics, studies in STUDIES.items():
        print(f"{topics} topics, {studies} studies of {QUESTIONS} questions")
        found = [gains(QUESTIONS, seed, topics) for seed in range(studies)]
        for name in found[0]:
            gain, low, _ = np.array([study[name] for study in found]).T
            print(f"  {name}: shown in {(low > 0).sum()}, mean gain {gain.mean():+.4f}", flush=True)
