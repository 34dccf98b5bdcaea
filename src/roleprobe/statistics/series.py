"""Out-of-fold scores over all rows, and their forms with difficulty taken out."""

from collections.abc import Sequence

import numpy as np

from roleprobe.probes.auc import auc
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, detectors
from roleprobe.probes.rows import Roles, Rows

CONFIDENCE_STRATA = 4
# Rows count as equal in a number when they share one of this many quantiles of it.
FINE_STRATA = 10


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties averaged. Importing scipy.stats for this would cost each job a second."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / 2


def out_of_fold(roles: Roles, fits: Sequence[FoldFits], key: Key) -> np.ndarray:
    rows = roles[key.test]
    scores = np.empty(len(rows))
    for fit in fits:
        scores[rows.folds == fit.fold] = fit.scores[key]
    return scores


def inner_aucs(rows: Rows, fits: Sequence[FoldFits], key: Key) -> np.ndarray:
    """By fold: the AUC on that fold's training rows, which chooses its layer."""
    found = []
    for fit in fits:
        training = rows.folds != fit.fold
        found.append(auc(fit.inner[key], rows.labels[training], rows.folds[training]))
    return np.array(found)


def within_fold_z(scores: np.ndarray, rows: Rows) -> np.ndarray:
    """Scores without each fold's own offset and scale."""
    standard = np.empty(len(scores))
    for fold in np.unique(rows.folds):
        own = scores[rows.folds == fold]
        standard[rows.folds == fold] = (own - own.mean()) / (own.std() or 1)
    return standard


def strata_of(generator: Rows) -> dict[str, np.ndarray]:
    """For each feature that the rows have, a number that is equal where the feature is."""
    strata = {}
    if generator.has("top_probability"):
        confidence = generator.column("top_probability")
        strata["within_confidence"] = _quantiles(confidence, CONFIDENCE_STRATA)
        strata["same_confidence"] = _quantiles(confidence, FINE_STRATA)
    if generator.has("prompt_length"):
        strata["same_length"] = _quantiles(generator.column("prompt_length"), FINE_STRATA)
    if generator.has("subject") and len(set(generator.column("subject"))) > 1:
        strata["within_subject"] = np.unique(generator.column("subject"), return_inverse=True)[1]
    if (letters := _chosen_letters(generator)) is not None:
        strata["same_letter"] = np.unique(letters, return_inverse=True)[1]
    return strata


def _quantiles(values: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(np.sort(values), values) * count // len(values)


def _chosen_letters(generator: Rows) -> np.ndarray | None:
    """Another program's files may name the letter as the candidate, and not count the options."""
    name = next((name for name in ("answer", "candidate") if generator.has(name)), None)
    if name is None:
        return None
    answers = generator.column(name)
    if generator.has("options"):
        return answers if generator.column("options").all() else None
    return answers if all(len(answer) == 1 and answer.isalpha() for answer in answers) else None


def without_confidence(scores: np.ndarray, roles: Roles) -> np.ndarray | None:
    """What is left of the generator rows' scores after a label-blind regression on confidence."""
    generator, found = roles["generator"], detectors(roles)
    if "top_probability" not in found:
        return None
    # The rank terms let the relation bend.
    rank = ranks(found["top_probability"]) / len(generator) - 0.5
    columns = [found[name] for name in CONFIDENCE_COLUMNS] + [rank, rank**2, rank**3]
    design = np.column_stack([*columns, generator.folds[:, None] == np.unique(generator.folds)])
    target = within_fold_z(scores, generator)
    return target - design @ np.linalg.lstsq(design, target)[0]


def correlation_draws(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    moments = np.array([first, second, first**2, second**2, first * second], np.float32)
    a, b, aa, bb, ab = moments @ weights / weights.sum(0)
    spread = np.sqrt(np.maximum((aa - a**2) * (bb - b**2), 0))
    return np.divide(ab - a * b, spread, out=np.full(len(a), np.nan), where=spread > 0)
