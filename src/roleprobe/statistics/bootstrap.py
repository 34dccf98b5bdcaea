"""Resamples every series of one layer, fold by fold, so that each fold can choose its layer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, partial
from pathlib import Path

import numpy as np

from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key
from roleprobe.probes.rows import Roles, Splits, by_split
from roleprobe.statistics.permutation import null_margins, permuted_labels
from roleprobe.statistics.resampling import over_splits, paired_tally, resample_counts, tally
from roleprobe.statistics.series import (
    correlation_draws,
    inner_aucs,
    out_of_fold,
    strata_of,
    within_fold_z,
    without_confidence,
)
from roleprobe.statistics.settings import Bootstrap

Arrays = Mapping[Key, np.ndarray]
Recipes = dict[Key, Callable[[], np.ndarray]]


class OnDemand(Mapping[Key, np.ndarray]):
    """Most series are only ever read at the layers that the folds choose."""

    def __init__(self, recipes: Recipes) -> None:
        self._recipes = {key: cache(recipe) for key, recipe in recipes.items()}

    def __getitem__(self, key: Key) -> np.ndarray:
        return self._recipes[key]()

    def __contains__(self, key: object) -> bool:
        return key in self._recipes

    def __iter__(self) -> Iterator[Key]:
        return iter(self._recipes)

    def __len__(self) -> int:
        return len(self._recipes)


@dataclass
class Resampled:
    tallies: Arrays = field(default_factory=dict)
    noise: Arrays = field(default_factory=dict)
    """By fold."""
    inner_auc: Arrays = field(default_factory=dict)
    """By fold: the AUC on that fold's training rows, which chooses the layer."""
    permuted_pairs: Arrays = field(default_factory=dict)
    """By fold: the wins and pairs of the probes that were fitted on permuted labels."""
    null: Arrays = field(default_factory=dict)
    """Of the first draw of the folds, as is `correlation`."""
    correlation: Arrays = field(default_factory=dict)
    """Draws of the correlation with the generator's own probe."""


def bootstrap(splits: Splits, fits: Sequence[FoldFits], resampling: Bootstrap) -> Resampled:
    parts = [resample(roles, own, resampling) for roles, own in by_split(splits, fits)]

    def joined(name: str, join: Callable[[list[np.ndarray]], np.ndarray]) -> Arrays:
        def recipe(key: Key) -> np.ndarray:
            return join([getattr(part, name)[key] for part in parts])

        return OnDemand({key: partial(recipe, key) for key in getattr(parts[0], name)})

    by_fold = (joined(name, np.concatenate) for name in ("noise", "inner_auc", "permuted_pairs"))
    noise, inner_auc, permuted_pairs = by_fold
    tallies, first = joined("tallies", over_splits), parts[0]
    return Resampled(tallies, noise, inner_auc, permuted_pairs, first.null, first.correlation)


def bootstrap_baselines(
    splits: Splits, baseline_fits: Sequence[FoldFits], resampling: Bootstrap
) -> Resampled:
    return bootstrap(splits, baseline_fits, resampling)


def resample(roles: Roles, fits: Sequence[FoldFits], settings: Bootstrap) -> Resampled:
    """One draw of the folds."""
    counts, folds = resample_counts(roles, settings), len(fits)
    scores = {key: out_of_fold(roles, fits, key) for key in fits[0].scores}
    noise = {key: np.array([fit.noise.get(key, 0.0) for fit in fits]) for key in scores}
    tallies: Recipes = {
        key: partial(tally, values, roles[key.test], counts, folds)
        for key, values in scores.items()
    }
    if CEILING not in scores:
        return Resampled(OnDemand(tallies), noise)

    def add(key: Key, control: str, count: Callable, values: np.ndarray, *rest: object) -> None:
        name = key._replace(control=control)
        tallies[name] = partial(count, values, roles[key.test], counts, folds, *rest)
        noise[name] = noise[key]

    generator, pairs = roles["generator"], [key for key in scores if not key.control]
    for control, strata in strata_of(generator).items():
        for key in (CEILING, TRANSFER) if control.startswith("within") else (TRANSFER,):
            add(key, control, tally, scores[key], strata)
    for key in (CEILING, TRANSFER):
        if (residual := without_confidence(scores[key], roles)) is not None:
            add(key, "without_confidence", tally, residual)
    for key in pairs:
        if key.test == "verifier":
            add(key, "paired", paired_tally, scores[key])

    def correlation() -> np.ndarray:
        ours, theirs = (within_fold_z(scores[key], generator) for key in (CEILING, TRANSFER))
        return correlation_draws(ours, theirs, counts[generator.units])

    @cache
    def margins_on(test: str) -> dict[Key, np.ndarray]:
        rows = roles[test]
        permuted = permuted_labels(rows.labels, rows.units, rows.folds, settings)
        return {
            key: null_margins(
                scores[key], permuted, rows.folds, rows.shares_labels_with(roles[key.train])
            )
            for key in pairs
            if key.test == test
        }

    return Resampled(
        tallies=OnDemand(tallies),
        noise=noise,
        inner_auc=OnDemand({k: partial(inner_aucs, roles[k.test], fits, k) for k in fits[0].inner}),
        permuted_pairs={TRANSFER: np.array([fit.permuted_pairs for fit in fits])},
        null=OnDemand({key: partial(lambda k: margins_on(k.test)[k], key) for key in pairs}),
        correlation=OnDemand({TRANSFER: correlation}),
    )


def write_resampled(resampled: Resampled, path: Path) -> None:
    parts = vars(resampled).items()
    write_tensors(path, {f"{part}/{key}": v for part, found in parts for key, v in found.items()})


def read_resampled(path: Path) -> Resampled:
    parts: dict[str, dict[Key, np.ndarray]] = {part.name: {} for part in fields(Resampled)}
    for name, values in read_tensors(path)[0].items():
        part, key = name.split("/")
        parts[part][Key.parse(key)] = values
    return Resampled(**parts)
