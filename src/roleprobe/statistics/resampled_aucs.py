"""All layers' resamples together: the chosen and the tied layers, and any AUC with its draws."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roleprobe.probes.auc import ratio
from roleprobe.probes.choice import Choice, chooser, layers_for
from roleprobe.probes.controls import SHUFFLES
from roleprobe.probes.fits import CEILING, FoldFits, Key, LayerFits
from roleprobe.probes.rows import Roles, Splits, by_split
from roleprobe.statistics.bootstrap import Resampled, bootstrap
from roleprobe.statistics.resampling import (
    LEVELS,
    auc_draws,
    includes_zero,
    over_splits,
    resample_counts,
    tally,
)
from roleprobe.statistics.series import out_of_fold
from roleprobe.statistics.settings import Bootstrap

# A layer whose AUC lies this close to the best one's is as good, however many the questions.
TIED_WITHIN = 0.01

Count = Callable[[Roles, Sequence[FoldFits]], np.ndarray]
"""From one draw of the folds to its tallies."""


@dataclass(frozen=True)
class ResampledAucs:
    splits: Splits
    fits: LayerFits
    control_fits: Sequence[FoldFits]
    resampled: Mapping[int, Resampled]
    resampling: Bootstrap

    @property
    def roles(self) -> Roles:
        return self.splits[0]

    @property
    def counts(self) -> np.ndarray:
        return resample_counts(self.roles, self.resampling)

    @property
    def pairs(self) -> list[Key]:
        """The series that every layer has."""
        return list(next(iter(self.fits.values()))[0].scores)

    def has(self, key: Key) -> bool:
        return key in (self.control_fits[0].scores if key.control else self.pairs)

    def choice(self, key: Key) -> Choice:
        """The layers that the training folds choose."""
        return layers_for(key, self.fits)

    @property
    def matched_layer(self) -> int:
        return self.choice(CEILING).layer

    def tied(self, role: str) -> list[int]:
        """The layers that are as good as its best for a probe's own role. No other has a say."""
        own = self._ranked(Key(role, role))
        best = next(iter(own.values()))
        return sorted(
            layer
            for layer, draws in own.items()
            if not best[0] - draws[0] > TIED_WITHIN or includes_zero(best - draws)
        )

    def at(self, key: Key, layers: int | Choice) -> np.ndarray:
        chosen = enumerate(self._by_fold(layers))
        tallies = np.array([self.resampled[layer].tallies[key][fold] for fold, layer in chosen])
        return auc_draws(tallies, self.noise(key, layers))

    def over(self, key: Key, layers: Sequence[int]) -> np.ndarray:
        return np.mean([self.at(key, layer) for layer in layers], 0)

    def nested(self, key: Key) -> np.ndarray:
        """Each fold at the layer that its own training folds chose."""
        draws = self.of_control(key) if key.control else self.at(key, self.choice(key))
        return np.clip(draws + self.luck_of_choice(chooser(key)), 0, 1)

    def luck_of_choice(self, key: Key) -> np.ndarray:
        """What the draws of a chosen layer's AUC lack, where the two best layers tie.

        A question's label also chooses the other folds' layers. The addition is independent, so
        it is borrowed from the next resample but one: `auc_draws` has taken the next.
        """
        best, *others = self._ranked(key).values()
        luck = np.zeros(len(best))
        if others and includes_zero(lead := best - others[0]):
            luck[1:] = np.nan_to_num(np.roll(lead[1:], 2) - lead[0]) / 2
        return luck

    def of_control(self, key: Key) -> np.ndarray:
        noise = np.mean([fit.noise.get(key, 0.0) for fit in self.control_fits])
        return auc_draws(self._controls.tallies[key], float(noise))

    def within(self, key: Key, strata: np.ndarray, layers: int | Choice) -> np.ndarray:
        """Over pairs of rows that share a stratum."""

        def count(roles: Roles, fits: Sequence[FoldFits]) -> np.ndarray:
            scores = out_of_fold(roles, fits, key)
            return tally(scores, roles[key.test], self.counts, len(fits), strata)

        return self.counted(count, layers, self.noise(key, layers))

    def counted(self, count: Count, layers: int | Choice, noise: float) -> np.ndarray:
        """Any share of wins, on the same resamples as the AUCs."""
        draws = by_split(self.splits, self.fits_at(layers))
        return auc_draws(over_splits([count(roles, fits) for roles, fits in draws]), noise)

    def noise(self, key: Key, layers: int | Choice) -> float:
        return float(np.mean([fit.noise[key] for fit in self.fits_at(layers)]))

    def fits_at(self, layers: int | Choice) -> list[FoldFits]:
        return [self.fits[layer][fold] for fold, layer in enumerate(self._by_fold(layers))]

    def permuted_band(self, layers: Sequence[int]) -> tuple[float, float]:
        """Where 95% of the mean transfers lie, when the verifier's probe learns permuted labels."""
        pairs = (np.sum([fit.permuted_pairs for fit in self.fits[layer]], 0) for layer in layers)
        aucs = np.mean([ratio(found) for found in pairs], 0)
        low, high = np.quantile(aucs, LEVELS) if len(aucs) else (np.nan, np.nan)
        return float(low), float(high)

    def chance(self, key: Key) -> np.ndarray:
        """The mean over label shuffles. The draws take them in turn, to show their spread."""
        shuffles = [key._replace(control=f"shuffle_{index}") for index in range(SHUFFLES)]
        every = np.array([self.of_control(shuffle) for shuffle in shuffles])
        index = np.arange(every.shape[1])
        draws = every[index % SHUFFLES, index]
        draws[0] = every[:, 0].mean()
        return draws

    @cached_property
    def _controls(self) -> Resampled:
        return bootstrap(self.splits, self.control_fits, self.resampling)

    def _by_fold(self, layers: int | Choice) -> Sequence[int]:
        return [layers] * len(self.fits[layers]) if isinstance(layers, int) else layers.by_fold

    def _ranked(self, key: Key) -> dict[int, np.ndarray]:
        """Each layer's draws, the best held-out AUC first."""
        draws = {layer: self.at(key, layer) for layer in self.fits}
        return dict(sorted(draws.items(), key=lambda entry: -entry[1][0]))
