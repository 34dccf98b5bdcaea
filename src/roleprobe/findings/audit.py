"""`audit.csv`: a study's three questions, put to each of the user's own probes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from roleprobe.files.csv_files import as_stored
from roleprobe.findings.cells import estimate
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.ladder import at_tied_layers
from roleprobe.findings.sides import sides, sides_with
from roleprobe.findings.verdict import Grounds
from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key
from roleprobe.probes.rivals import BEST_RIVAL, WITH_RIVAL, usual_rival
from roleprobe.prompts.ladder_names import AT_CANDIDATE
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.rejection import rejection_over_folds
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import reading

COLUMNS = ["probe", "layer", "test_role", "measure", "value", "low", "high", "reading"]
Cells = dict[str, object]


def audit_table(evidence: Evidence, given: Sequence[FoldFits]) -> pd.DataFrame:
    """`given` holds the probes' scores, by fold."""
    layers = {key.train: layer for key, layer in given[0].layers.items()}
    records = [
        {"probe": name, "layer": layer, **cells}
        for name, layer in layers.items()
        for cells in _measures(evidence, given, name, layer)
    ]
    return as_stored(pd.DataFrame(records, columns=COLUMNS))


def gain_of(name: str, study: ResampledAucs, given: Sequence[FoldFits]) -> np.ndarray:
    together = replace(study, control_fits=given).of_control(Key(name, "generator", WITH_RIVAL))
    return together - study.of_control(BEST_RIVAL)


def _standing_in(study: Evidence, given: Sequence[FoldFits], name: str, layer: int) -> Evidence:
    """The study, with this probe in the place of both that are trained on judging."""
    fits = []
    for fit in given:
        keys = {
            key._replace(train=role): key
            for role in ("verifier", AT_CANDIDATE)
            for key in fit.scores
            if key.train == name and not key.control
        }
        scores = {new: fit.scores[old] for new, old in keys.items()}
        # No label of this study fitted it, and it has no layer to choose.
        nothing = dict.fromkeys(keys, 0.0)
        fits.append(FoldFits(fit.fold, scores, noise=nothing, merit=nothing))
    resampled = {layer: bootstrap(study.splits, fits, study.resampling)}
    return replace(study, fits={layer: fits}, resampled=resampled, tables={})


def _measures(study: Evidence, given: Sequence[FoldFits], name: str, layer: int) -> Iterator[Cells]:
    own = _standing_in(study, given, name, layer)
    for role in own.roles:
        draws = own.at(Key("verifier", role), layer)
        yield _row(role, "auc", reading(draws)) | estimate(draws)
    # The probe need not be a judge, so no AUC of its own is a condition of the verdict.
    ceiling = study.nested(CEILING)
    grounds = Grounds(ceiling, ceiling, own.at(TRANSFER, layer)[None])
    share = dict(zip(("value", "low", "high"), grounds.share(), strict=True))
    yield _row("generator", "share", grounds.verdict()) | share
    table = sides(own)
    for cells in table.to_dict("records"):
        decides = (cells["test_role"], cells["measure"]) == ("verifier", "sides_with_model")
        yield cells | {"reading": sides_with(table) * decides}
    for step in at_tied_layers(own):
        loss = {"value": step["loss"], "low": step["loss_low"], "high": step["loss_high"]}
        yield _row(step["test_role"], f"loss_{step['step']}", step["from_role"]) | loss
    ratio = rejection_over_folds(own.splits, own.fits[layer], TRANSFER)
    yield _row("generator", "rejection_ratio") | {"value": ratio}
    gain, rival = np.full(2, np.nan), ""
    if study.has(BEST_RIVAL):
        gain, rival = gain_of(name, study, given), usual_rival(study.control_fits)
    yield _row("generator", "gain", rival) | estimate(gain)


def _row(role: object, measure: str, word: object = "") -> Cells:
    return {"test_role": role, "measure": measure, "reading": word}
