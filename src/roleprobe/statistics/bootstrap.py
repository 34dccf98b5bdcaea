"""Resamples every series of one layer, fold by fold, so that each fold can choose its layer."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from roleprobe.files.tensors import read_tensors, write_tensors
from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key
from roleprobe.probes.rows import Splits, by_split
from roleprobe.statistics.permutation import null_margins, permuted_labels
from roleprobe.statistics.resampling import over_splits, resample_counts, tally
from roleprobe.statistics.series import correlation_draws, out_of_fold, within_fold_z
from roleprobe.statistics.settings import Bootstrap

Arrays = Mapping[Key, np.ndarray]


class OnDemand(Mapping[Key, np.ndarray]):
    """A caller that wants one finding pays for that one's series only."""

    def __init__(self, keys: Collection[Key], make: Callable[[Key], np.ndarray]) -> None:
        self._keys, self._make = keys, cache(make)

    def __getitem__(self, key: Key) -> np.ndarray:
        return self._make(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[Key]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


@dataclass
class Resampled:
    tallies: Arrays
    null: Arrays
    """Of the first draw of the folds, as is `correlation`."""
    correlation: Arrays
    """Draws of the correlation with the generator's own probe."""


def bootstrap(splits: Splits, fits: Sequence[FoldFits], resampling: Bootstrap) -> Resampled:
    roles, first_draw = next(by_split(splits, fits))
    keys, counts = fits[0].scores, resample_counts(roles, resampling)

    def tallies(key: Key) -> np.ndarray:
        return over_splits(
            [
                tally(out_of_fold(rows, own, key), rows[key.test], counts, len(own))
                for rows, own in by_split(splits, fits)
            ]
        )

    def correlation(key: Key) -> np.ndarray:
        rows = roles[key.test]
        scores = (within_fold_z(out_of_fold(roles, first_draw, k), rows) for k in (CEILING, key))
        return correlation_draws(next(scores), next(scores), counts[rows.units])

    @cache
    def margins_on(test: str) -> dict[Key, np.ndarray]:
        rows = roles[test]
        permuted = permuted_labels(rows.labels, rows.units, rows.folds, resampling)
        return {
            key: null_margins(
                out_of_fold(roles, first_draw, key),
                permuted,
                rows.folds,
                rows.shares_labels_with(roles[key.train]),
            )
            for key in keys
            if key.test == test
        }

    null = OnDemand(keys, lambda key: margins_on(key.test)[key])
    return Resampled(OnDemand(keys, tallies), null, OnDemand([TRANSFER], correlation))


def write_resampled(resampled: Resampled, path: Path) -> None:
    parts = vars(resampled).items()
    write_tensors(path, {f"{part}/{key}": v for part, found in parts for key, v in found.items()})


def read_resampled(path: Path) -> Resampled:
    parts: dict[str, dict[Key, np.ndarray]] = {part.name: {} for part in fields(Resampled)}
    for name, values in read_tensors(path)[0].items():
        part, key = name.split("/")
        parts[part][Key.parse(key)] = values
    return Resampled(**parts)
