"""A study's findings once more, from its stored scores."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from roleprobe.files.csv_files import Tables, as_stored
from roleprobe.findings import earlier_scores
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.names import FROM_SCORES
from roleprobe.findings.scores import Scores
from roleprobe.probes.choice import layers_for
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.rows import Splits
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.settings import Bootstrap


def evidence_from(scores: Scores, stored: Tables, resampling: Bootstrap) -> Evidence:
    own, controls = scores.own.to_pandas(), pa.table(scores.controls).to_pandas()
    splits = scores.splits or earlier_scores.rows_of(own, controls)
    if scores.notes:
        notes = scores.notes["layers"]
        fits = {int(layer): list(map(FoldFits.from_notes, notes[layer])) for layer in notes}
        control_fits = list(map(FoldFits.from_notes, scores.notes["controls"]))
    else:
        fits = {int(layer): _empty_fits(own) for layer in own["layer"].unique()}
        control_fits = _empty_fits(own)
    for key, series in _series(own.assign(control="")):
        for layer, at_layer in series.groupby("layer"):
            _fill(fits[int(layer)], key, at_layer)
    resampled = {layer: bootstrap(splits, folds, resampling) for layer, folds in fits.items()}
    if not scores.notes:
        earlier_scores.complete(splits, fits, resampled, stored)
    for key, series in _series(controls):
        if series["layer"].notna().all():
            # Releases up to 0.2 fitted every control at every layer.
            chosen = np.array(layers_for(key, fits).by_fold)
            series = series[series["layer"] == chosen[series["fold"]]]
        _fill(control_fits, key, series)

    questions = int(stored["verdict"]["questions"].iloc[0])
    return Evidence(
        splits, fits, control_fits, resampled, resampling, _ladder(splits, fits), questions
    )


def findings_from(evidence: Evidence, scores: Scores, stored: Tables) -> Tables:
    """`stored`, with each table that follows from the scores made anew."""
    if scores.notes:
        return stored | {name: as_stored(evidence.table(name)) for name in FROM_SCORES}
    kept = earlier_scores.kept_tables(stored)
    evidence.tables["controls"] = kept["controls"]
    tables = {name: as_stored(evidence.table(name)) for name in earlier_scores.RECOMPUTED}
    return stored | tables | kept


def fill_fits(fits: list[FoldFits], scores: pd.DataFrame) -> None:
    for key, series in _series(scores):
        _fill(fits, key, series)


def _empty_fits(scores: pd.DataFrame) -> list[FoldFits]:
    folds, draws = earlier_scores.folds_and_draws(scores)
    return [FoldFits(fold) for _ in range(draws) for fold in range(folds)]


def _series(scores: pd.DataFrame) -> Iterator[tuple[Key, pd.DataFrame]]:
    numbers = scores[["layer", "fold", "score"]]
    names = [scores[name] for name in ("train_role", "test_role", "control")]
    return ((Key(*key), series) for key, series in numbers.groupby(names, sort=False))


def _fill(fits: list[FoldFits], key: Key, series: pd.DataFrame) -> None:
    folds, scores = series["fold"].to_numpy(), series["score"].to_numpy()
    for number, fit in enumerate(fits):
        fit.scores[key] = scores[folds == number]


def _ladder(splits: Splits, fits: Mapping[int, list[FoldFits]]) -> list[str]:
    """The generator's probe meets every role but the ladder's."""
    scored = next(iter(fits.values()))[0].scores
    return [role for role in splits[0] if Key("generator", role) not in scored]
