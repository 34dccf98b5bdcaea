"""Fits each monitor without one fold, and repeats its recipe fold by fold to measure it."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.monitor.familiarity import Familiar
from roleprobe.monitor.format import Calibration
from roleprobe.monitor.recipe import calibrate, logistic, train
from roleprobe.monitor.reference import Reference, marks_of
from roleprobe.monitor.rivalry import Rivalry
from roleprobe.monitor.threshold import one_a_question
from roleprobe.probes.choice import layers_for
from roleprobe.probes.fits import FoldFits, Key
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.probes.probe import Probe
from roleprobe.probes.rivals import BEST_RIVAL
from roleprobe.probes.rows import Roles, Rows, Splits
from roleprobe.probes.settings import Probing
from roleprobe.probes.stacking import Scored
from roleprobe.probes.states import States
from roleprobe.prompts.ladder_names import FORCED_ANSWER, OWN_ANSWER

# Its questions fit and choose nothing in the monitor that is saved, and so can set its threshold.
THRESHOLD_FOLD = 0
PER_ROW = ("held_out", "confidence_alone", "calibrated")


class FittedMonitor(NamedTuple):
    probe: Probe
    reference: Reference
    calibration: Calibration
    layer: int
    kind: str
    noise: float
    uses_forced: bool
    held_out: np.ndarray
    """Each row's probability of being wrong, from the whole recipe without its fold."""
    confidence_alone: np.ndarray
    calibrated: np.ndarray
    """The same from the saved monitor, for the rows of `THRESHOLD_FOLD`."""
    rivalry: Rivalry | None = None
    """On the generator's rows."""


def fit_monitors(
    splits: Splits,
    states: States,
    fits: Mapping[int, Sequence[FoldFits]],
    ladder: Collection[str],
    probing: Probing,
    rival_fits: Sequence[FoldFits] = (),
) -> dict[str, FittedMonitor]:
    """By the role that is read, on the first draw of the folds. Each needs the answers' odds."""
    roles = splits[0]
    trained_on = {"generator": ["generator"]}
    if OWN_ANSWER in ladder:
        trained_on[OWN_ANSWER] = [name for name in (OWN_ANSWER, FORCED_ANSWER) if name in ladder]
    by_layer = {layer: found[: probing.folds] for layer, found in fits.items()}
    rivals, monitors = [fit for fit in rival_fits[: probing.folds] if BEST_RIVAL in fit.scores], {}
    for role, names in trained_on.items():
        if roles[role].has(*CONFIDENCE_COLUMNS):
            fitted, scored = fit_monitor({n: roles[n] for n in names}, states, by_layer, probing)
            rivalry = _rivalry(roles["generator"], rivals, roles[role], scored) if rivals else None
            monitors[role] = fitted._replace(rivalry=rivalry)
    return monitors


def fit_monitor(
    roles: Roles,
    states: States,
    fits: Mapping[int, Sequence[FoldFits]],
    probing: Probing,
) -> tuple[FittedMonitor, list[Scored]]:
    """The first role is monitored. A second's rows train too, where that raises the inner AUC.

    Also gives its probe's scores, by fold.
    """
    names = list(roles)
    role, rows = names[0], roles[names[0]]
    labels, folds, key = rows.labels, rows.folds, Key(role, role)
    confidence = confidence_features(*map(rows.column, CONFIDENCE_COLUMNS))
    layers = layers_for(key, fits).by_fold
    vectors = lru_cache(1)(lambda layer: states.at(layer, roles))

    held_out, confidence_alone, scored, wider = np.empty(len(rows)), np.empty(len(rows)), {}, {}
    for fold in sorted(range(len(layers)), key=layers.__getitem__):
        layer, training = layers[fold], folds != fold
        fit = fits[layer][fold]
        inner, scores, noise = fit.inner[key], fit.scores[key], fit.noise[key]
        if len(names) > 1:
            both = train(roles, vectors(layer), names, fold, probing)
            if both.inner_auc > fit.merit[key]:
                wider[fold], inner, noise = both, both.inner, both.noise
                scores = both.probe.score(vectors(layer)[role][~training])
        known = (confidence[training], labels[training], folds[training])
        held_out[~training] = calibrate(inner, *known).p_wrong(scores, confidence[~training])
        alone, rest = logistic(*known)[0], confidence[~training]
        confidence_alone[~training] = alone.p_wrong(rest[:, 0], rest[:, 1:])
        scored[fold] = Scored.joined(rows, fold, inner, scores, noise).centred(rows, fold)

    layer, training = layers[THRESHOLD_FOLD], folds != THRESHOLD_FOLD
    own = vectors(layer)[role]
    saved = wider.get(THRESHOLD_FOLD) or train(
        roles, vectors(layer), [role], THRESHOLD_FOLD, probing
    )
    calibration = calibrate(saved.inner, confidence[training], labels[training], folds[training])
    calibrated = calibration.p_wrong(saved.probe.score(own[~training]), confidence[~training])
    noise = float(np.mean([found.noise for found in scored.values()]))
    fitted = FittedMonitor(
        *(saved.probe, _reference(rows, own), calibration, layer, probing.kind),
        *(noise, THRESHOLD_FOLD in wider, held_out, confidence_alone, calibrated),
    )
    return fitted, [scored[fold] for fold in sorted(scored)]


def _rivalry(
    generator: Rows, rivals: Sequence[FoldFits], rows: Rows, scored: Sequence[Scored]
) -> Rivalry | None:
    """None unless the monitored `rows` hold each of the generator's answers."""
    probes = []
    for scores, noise in scored:
        table = Rows(rows.table.append_column("score", [scores]))
        paired = scores if rows is generator else generator.paired_values(table, "score")
        if paired is None:
            return None
        probes.append(Scored(paired, noise))
    return Rivalry.of(generator, rivals, probes)


def write_fitted(monitors: Mapping[str, FittedMonitor], path: Path) -> None:
    tensors: dict[str, np.ndarray] = {}
    notes = {}
    for role, fitted in monitors.items():
        tensors |= {f"{role}/{name}": getattr(fitted, name) for name in PER_ROW}
        tensors |= fitted.probe.tensors(f"{role}/probe/")
        tensors |= fitted.reference.tensors(f"{role}/reference/")
        plain = (fitted.layer, fitted.kind, fitted.noise, fitted.uses_forced)
        if rivalry := fitted.rivalry:
            tensors[f"{role}/rivalry"] = rivalry.scores
        notes[role] = [fitted.calibration.model_dump(), rivalry and rivalry[:2], *plain]
    write_tensors(path, tensors, notes)


def read_fitted(path: Path) -> dict[str, FittedMonitor]:
    tensors, notes = read_tensors(path)
    return {
        role: FittedMonitor(
            Probe.from_tensors(tensors, f"{role}/probe/"),
            Reference.from_tensors(tensors, f"{role}/reference/"),
            Calibration(**calibration),
            *plain,
            *(tensors[f"{role}/{name}"] for name in PER_ROW),
        )._replace(rivalry=rivalry and Rivalry._make([*rivalry, tensors[f"{role}/rivalry"]]))
        for role, (calibration, rivalry, *plain) in notes.items()
    }


def _reference(rows: Rows, states: np.ndarray) -> Reference:
    marks = marks_of(rows.column("group" if rows.has("group") else "question_id"))
    fitted = rows.folds != THRESHOLD_FOLD
    return Reference(
        Familiar.of(one_a_question(states, rows.units)),
        fitted=np.unique(marks[fitted]),
        calibrated=np.unique(marks[~fitted]),
    )
