"""What another model, the peer, holds about the questions that this model answered."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from roleprobe.activations.dataset import Activations
from roleprobe.errors import UserError
from roleprobe.probes.basis import Reduced
from roleprobe.probes.fits import CEILING, FoldFits, LayerFits
from roleprobe.probes.fold_probes import fit_probes
from roleprobe.probes.outputs import detectors, log_odds
from roleprobe.probes.rows import Roles, Rows, Splits, fold_count
from roleprobe.probes.samples import group_sizes
from roleprobe.probes.settings import Probing
from roleprobe.probes.stacking import Scored, combine
from roleprobe.probes.states import States
from roleprobe.questions.question import LETTERS

SAME_QUESTIONS = "Give both the same questions and key, with the options in the same order."
Row = dict[str, Any]
COLUMNS = ("question_id", "label", "group", "options", "answer", "top_probability", "probabilities")


class Peer:
    """Where it has several rows for one question, each counts alike."""

    def __init__(self, activations: Activations, rows: Rows) -> None:
        """`rows` are this model's, of questions that the peer has too."""
        self.activations, self._rows = activations, rows
        self.rows = Rows(activations.rows("generator"))
        places = defaultdict(list)
        for place, name in enumerate(self.rows.column("question_id")):
            places[name].append(place)
        partners = [places[name] for name in rows.column("question_id")]
        sizes = np.array([len(found) for found in partners])
        shares = np.repeat(1 / sizes, sizes).astype(np.float32)
        self._means = csr_array(
            (shares, np.concatenate(partners), np.append(0, sizes.cumsum())),
            (len(rows), len(self.rows)),
        )

    def aligned(self, values: np.ndarray) -> np.ndarray:
        """From a value for each of the peer's rows, to one for each of this model's."""
        return self._means @ values

    def disagrees(self) -> np.ndarray:
        """Where just one of the two is wrong."""
        return np.abs(self.aligned(self.rows.labels) - self._rows.labels) > 0.5 + 1e-6

    def support(self) -> np.ndarray | None:
        """For each of this model's answers: the peer's log odds of it, as three features.

        Where those are not known, the second is 1 and the third the log odds of the peer's own
        answer. None without both models' answers.
        """
        if not (self._rows.has("answer") and self.rows.has("answer")):
            return None
        answers = self.activations.answers("generator")
        theirs = _by_question(self.rows.table if answers is None else answers)
        own = self._rows.keys("question_id", "answer", "options")
        return np.array(
            [np.mean([_support(row, *given) for row in theirs[name]], 0) for name, *given in own]
        )


def _support(peer: Row, answer: str, options: int | None) -> tuple[float, float, float]:
    """An open answer's probability is stored only by a model that gave that answer itself."""
    masses = np.array(peer.get("probabilities") or ()) + 1e-30
    if answer in (letters := list(LETTERS[: len(masses)])):
        return float(log_odds(masses[letters.index(answer)] / masses.sum())), 0, 0
    confidence = float(log_odds(np.array(peer.get("top_probability") or 0.5)))
    both = [answer, peer["answer"]]
    same = len(set(both) if options else group_sizes(both, None)) == 1
    return (confidence, 0, 0) if same else (0, 1, confidence)


def fit_on_states(
    splits: Splits,
    model: Activations,
    aligned: Callable[[np.ndarray], np.ndarray],
    probing: Probing,
) -> LayerFits:
    """Probes of the errors in `splits`. `aligned` takes the model's states to those rows."""
    states, fits = States(model.layer), {}
    own = {"generator": Rows(model.rows("generator"))}
    for layer in model.layers:
        vectors = {"generator": aligned(states.at(layer, own)["generator"])}
        bases = {"generator": Reduced.of(vectors["generator"], probing.pca)}
        fits[layer] = [fit_probes(roles, vectors, bases, k, probing) for roles, k in _folds(splits)]
    return fits


def fit_on_outputs(splits: Splits, support: np.ndarray) -> list[FoldFits]:
    """This model's outputs with the peer's support of its answer. Empty without the former."""
    if not (outputs := detectors(splits[0])):
        return []
    fits, parts = [], [Scored(values) for values in (*outputs.values(), *support.T)]
    for roles, fold in _folds(splits):
        fits.append(FoldFits(fold))
        combine(roles["generator"], fold, parts).record(fits[-1], CEILING)
    return fits


def _folds(splits: Splits) -> list[tuple[Roles, int]]:
    folds = range(fold_count(splits[0]))
    return [({"generator": roles["generator"]}, fold) for roles in splits for fold in folds]


def require_comparable(names: tuple[str, str], own: Activations, peer: Activations) -> None:
    """An id must be one question, with one order of options and one key, read at one token."""
    both = " and ".join(names)
    if own.record and peer.record and own.record["readout"] != peer.record["readout"]:
        raise UserError(
            f"{both} were read at different tokens, {own.record['readout']} and "
            f"{peer.record['readout']}. Extract both with one `readout`."
        )
    ours, theirs = (_by_question(model.rows("generator")) for model in (own, peer))
    if not (common := ours.keys() & theirs.keys()):
        raise UserError(f"{both} have no question_id in common. {SAME_QUESTIONS}")
    for name in sorted(common):
        first, second = _facts(ours[name]), _facts(theirs[name])
        if differing := [
            fact for fact in first if second.get(fact, first[fact]).isdisjoint(first[fact])
        ]:
            raise UserError(
                f"The question_id {name!r} is not the same question for {both}: {differing[0]} "
                f"differs. {SAME_QUESTIONS}"
            )


def _facts(rows: Iterable[Row]) -> dict[str, set[object]]:
    facts = defaultdict(set)
    for row in rows:
        found = {"its group": row["group"], "its number of options": row["options"]}
        if row["options"] and row["answer"]:
            found[f"the label of the answer {row['answer']}"] = row["label"]
        for fact, value in found.items():
            if value is not None:
                facts[fact].add(value)
    return facts


def _by_question(table: pa.Table) -> dict[str, list[Row]]:
    """The labelled rows."""
    found = defaultdict(list)
    for row in table.select([name for name in COLUMNS if name in table.column_names]).to_pylist():
        if row["label"] is not None:
            found[str(row["question_id"])].append(row)
    return found
