"""The detectors of the model's errors that need no hidden state, and a probe on top of the best.

Each rival also uses all that the cheaper ones do. A probe that only repeats one of them would
otherwise seem to add to another.
"""

from collections.abc import Sequence

from roleprobe.probes.fits import CEILING, FoldFits, Key
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS
from roleprobe.probes.rows import Rows
from roleprobe.probes.stacking import Combined, Scored, combine

# By rival, the cheapest first: the measures that it adds.
RIVALS = {
    "outputs": (*CONFIDENCE_COLUMNS, "own_verdict"),
    "text": ("ngrams", "words"),
    "samples": ("agreement", "sample_entropy"),
}
IN_WORDS = {
    "outputs": "the model's outputs",
    "text": "the model's outputs and the text",
    "samples": "the model's outputs, the text and further samples",
}
BEST_RIVAL = CEILING._replace(control="best_rival")
WITH_RIVAL = "with_rival"


def measure_key(name: str) -> Key:
    return Key("", "generator", name)


def rival_key(name: str) -> Key:
    return CEILING._replace(control=name)


def measures_of(rival: str, fit: FoldFits) -> list[Key]:
    """Those that the study has."""
    cheaper = list(RIVALS)[: list(RIVALS).index(rival) + 1]
    keys = (measure_key(name) for own in cheaper for name in RIVALS[own])
    return [key for key in keys if key in fit.scores]


def parts_of(rival: str, rows: Rows, fit: FoldFits) -> list[Scored]:
    return [Scored.of(rows, fit, key) for key in measures_of(rival, fit)]


def best_rival(fit: FoldFits) -> str:
    """On the fold's training rows. Of equal ones, the cheapest."""
    merits = {name: fit.merit[rival_key(name)] for name in RIVALS if rival_key(name) in fit.merit}
    return max(merits, key=merits.__getitem__)


def usual_rival(fits: Sequence[FoldFits]) -> str:
    """The one that most folds chose."""
    return max(RIVALS, key=[*map(best_rival, fits)].count)


def with_probe(rows: Rows, rivals: FoldFits, probe: Scored) -> Combined:
    """The fold's best rival and a probe. One that would count against its own sign adds nothing."""
    found = combine(rows, rivals.fold, [*parts_of(best_rival(rivals), rows, rivals), probe])
    if found.last_weight > 0:
        return found
    alone = rivals.scores[BEST_RIVAL], rivals.noise[BEST_RIVAL], rivals.merit[BEST_RIVAL]
    return Combined(*alone, last_weight=0.0)
