"""Fits the rivals that a study allows, on its own folds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from roleprobe.probes.fits import FoldFits
from roleprobe.probes.ngrams import Text, text_features
from roleprobe.probes.outputs import detectors
from roleprobe.probes.rivals import (
    BEST_RIVAL,
    RIVALS,
    best_rival,
    measure_key,
    parts_of,
    rival_key,
)
from roleprobe.probes.rows import Rows, Splits
from roleprobe.probes.samples import sample_measures, sampling_passes
from roleprobe.probes.stacking import Scored, combine
from roleprobe.questions.store import Item


def fit_rivals(
    splits: Splits, items: Sequence[Item] | None, answers: Mapping[str, pa.Table | None]
) -> list[FoldFits]:
    """By fold. They are empty where the rows hold none of the model's outputs."""
    rows, replies = splits[0]["generator"], answers["generator"]
    measures, texts, passes = detectors(splits[0]), {}, {"own_verdict": 1.0}
    known = {item.question.id: item.question for item in items or ()}
    questions = [known.get(name) for name in rows.column("question_id")]
    if measures and all(questions) and rows.has("answer"):
        texts = text_features(zip(filter(None, questions), rows.column("answer"), strict=True))
    if measures and replies and (doubts := sample_measures(rows, questions, replies)):
        measures |= doubts
        passes |= dict.fromkeys(doubts, sampling_passes(replies))
    fits = [fit for roles in splits for fit in fit_on(roles["generator"], measures, texts)]
    for fit in fits:
        fit.passes = {measure_key(name): n for name, n in passes.items() if name in measures}
    return fits


def fit_on(
    rows: Rows, measures: Mapping[str, np.ndarray], texts: Mapping[str, Text]
) -> list[FoldFits]:
    """Both are by their names in RIVALS."""
    fits = [FoldFits(fold) for fold in range(rows.folds.max() + 1)]
    outputs = [measures[name] for name in RIVALS["outputs"] if name in measures]
    of_text = {name: text.by_fold(rows, outputs) for name, text in texts.items()}
    for fit in fits if measures else ():
        training = rows.folds != fit.fold
        parts = {name: Scored(values) for name, values in measures.items()}
        parts |= {name: by_fold[fit.fold] for name, by_fold in of_text.items()}
        for name, (scores, noise) in parts.items():
            key = measure_key(name)
            fit.inner[key], fit.scores[key] = scores[training], scores[~training]
            fit.noise[key] = noise
        found = {
            rival: combine(rows, fit.fold, parts_of(rival, rows, fit))
            for rival, added in RIVALS.items()
            if parts.keys() & added
        }
        for rival, combined in found.items():
            combined.record(fit, rival_key(rival))
        found[best_rival(fit)].record(fit, BEST_RIVAL)
    return fits
