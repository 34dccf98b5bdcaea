"""Resamples every series of one layer, fold by fold, so that each fold can choose its layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key, read_fits
from roleprobe.probes.rows import Roles, read_roles
from roleprobe.statistics.permutation import null_margins, permuted_labels
from roleprobe.statistics.resampling import resample_counts, tally
from roleprobe.statistics.series import (
    correlation_draws,
    inner_aucs,
    out_of_fold,
    strata_of,
    within_fold_z,
    without_confidence,
)
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tensors import read_tensors, write_tensors

Arrays = dict[Key, np.ndarray]


@dataclass
class Resampled:
    tallies: Arrays = field(default_factory=dict)
    noise: Arrays = field(default_factory=dict)
    """By fold."""
    inner_auc: Arrays = field(default_factory=dict)
    """By fold: the AUC on that fold's training rows, which chooses the layer."""
    null: Arrays = field(default_factory=dict)
    correlation: Arrays = field(default_factory=dict)
    """Draws of the correlation with the generator's own probe."""


def bootstrap(rows: Path, fits: list[Path], settings: Bootstrap, out: Path) -> None:
    resampled = resample(read_roles(rows), read_fits(fits), settings)
    parts = vars(resampled).items()
    write_tensors(out, {f"{part}/{key}": v for part, found in parts for key, v in found.items()})


def read_resampled(path: Path) -> Resampled:
    resampled = Resampled()
    for name, values in read_tensors(path)[0].items():
        part, key = name.split("/")
        getattr(resampled, part)[Key.parse(key)] = values
    return resampled


def resample(roles: Roles, fits: Sequence[FoldFits], settings: Bootstrap) -> Resampled:
    counts, folds, result = resample_counts(roles, settings), len(fits), Resampled()
    scores = {key: out_of_fold(roles, fits, key) for key in fits[0].scores}
    for key, values in scores.items():
        result.tallies[key] = tally(values, roles[key.test], counts, folds)
        result.noise[key] = np.array([fit.noise.get(key, 0.0) for fit in fits])
    if CEILING not in scores:
        return result

    generator = roles["generator"]
    for key in (CEILING, TRANSFER):
        adjusted: dict[str, tuple[np.ndarray, np.ndarray | None]] = {
            name: (scores[key], strata) for name, strata in strata_of(generator).items()
        }
        if (residual := without_confidence(scores[key], roles)) is not None:
            adjusted["without_confidence"] = (residual, None)
        for control, (values, strata) in adjusted.items():
            name = key._replace(control=control)
            result.tallies[name] = tally(values, generator, counts, folds, strata)
            result.noise[name] = result.noise[key]
    ours, theirs = (within_fold_z(scores[key], generator) for key in (CEILING, TRANSFER))
    result.correlation[TRANSFER] = correlation_draws(ours, theirs, counts[generator.units])

    for test, rows in roles.items():
        permuted = permuted_labels(rows.labels, rows.units, rows.folds, settings)
        for train in roles:
            key, refitted = Key(train, test), rows.shares_labels_with(roles[train])
            result.null[key] = null_margins(scores[key], permuted, rows.folds, refitted)
            result.inner_auc[key] = inner_aucs(rows, fits, key)
    return result
