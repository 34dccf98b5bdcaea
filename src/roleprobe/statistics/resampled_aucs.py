"""All layers' resamples together: the choice of layer, and any AUC with its draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roleprobe.probes.auc import ratio
from roleprobe.probes.controls import SHUFFLES
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER, Key
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.resampling import LEVELS, auc_draws


@dataclass(frozen=True)
class Choice:
    by_fold: tuple[int, ...]
    layer: int
    """The most frequent one."""

    @property
    def listed(self) -> str:
        """Every layer that some fold chose."""
        return " ".join(map(str, sorted(set(self.by_fold))))


def choose_layers(layers: Sequence[int], inner_auc: np.ndarray) -> Choice:
    """`inner_auc` is layers by folds. A tie in frequency goes to the higher mean."""
    merit = np.nan_to_num(inner_auc)
    chosen = merit.argmax(0)
    usual = max(range(len(layers)), key=lambda i: ((chosen == i).sum(), merit[i].mean()))
    return Choice(tuple(layers[index] for index in chosen), layers[usual])


@dataclass(frozen=True)
class ResampledAucs:
    layers: Mapping[int, Resampled]
    baselines: Resampled

    def choice(self, key: Key) -> Choice:
        """The layers that the training folds choose for a pair of roles."""
        inner = [layer.inner_auc[key._replace(control="")] for layer in self.layers.values()]
        return choose_layers(list(self.layers), np.array(inner))

    @property
    def matched_layer(self) -> int:
        return self.choice(CEILING).layer

    @property
    def verdict_layers(self) -> Choice:
        """Where someone who trains on judging would read: no label of the generator has a say."""
        return self.choice(WITHIN_VERIFIER)

    @property
    def best_transfer_layer(self) -> int:
        """Picked on the test scores, as the paper does."""
        return max(self.layers, key=lambda layer: self.at(TRANSFER, layer)[0])

    def has(self, key: Key) -> bool:
        return key in self.baselines.tallies or key in next(iter(self.layers.values())).tallies

    def at(self, key: Key, layers: int | Choice) -> np.ndarray:
        if key in self.baselines.tallies:
            return auc_draws(self.baselines.tallies[key], self.baselines.noise[key].mean())
        if isinstance(layers, int):
            found = self.layers[layers]
            return auc_draws(found.tallies[key], found.noise[key].mean())
        chosen = list(enumerate(self.layers[layer] for layer in layers.by_fold))
        tallies = np.array([found.tallies[key][fold] for fold, found in chosen])
        return auc_draws(tallies, np.mean([found.noise[key][fold] for fold, found in chosen]))

    def nested(self, key: Key) -> np.ndarray:
        """Each fold at the layer that its own training folds chose."""
        return self.at(key, self.choice(key))

    def permuted_band(self, layers: int | Choice) -> tuple[float, float]:
        """Where 95% of the transfers lie, when the verifier's probe learns permuted labels."""
        if isinstance(layers, int):
            pairs = self.layers[layers].permuted_pairs[TRANSFER]
        else:
            chosen = enumerate(self.layers[layer] for layer in layers.by_fold)
            pairs = np.array([found.permuted_pairs[TRANSFER][fold] for fold, found in chosen])
        aucs = ratio(pairs.sum(0))
        low, high = np.quantile(aucs, LEVELS) if len(aucs) else (np.nan, np.nan)
        return float(low), float(high)

    def chance(self, key: Key) -> np.ndarray:
        """The mean over label shuffles. The draws take them in turn, to show their spread."""
        shuffles = [key._replace(control=f"shuffle_{index}") for index in range(SHUFFLES)]
        every = np.array([self.at(shuffle, self.matched_layer) for shuffle in shuffles])
        index = np.arange(every.shape[1])
        draws = every[index % SHUFFLES, index]
        draws[0] = every[:, 0].mean()
        return draws
