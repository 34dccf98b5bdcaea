"""How steered passes share work. Each is named after the way of extraction that it is like."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch

from roleprobe.causal.steering.hooks import Skipper, changing
from roleprobe.causal.steering.trials import Job, Trial
from roleprobe.engine.hooked_model import HookedModel


class Alone:
    """A plain hook on one prompt at a time: what every faster way is checked against."""

    def __init__(self, hooked: HookedModel, sites: Sequence[int]) -> None:
        self.hooked = hooked
        self.states: dict[tuple[Trial, int], torch.Tensor] = {}
        """By trial and site, at the trial's last tokens: at least those that are steered."""
        self.unsteered: dict[Trial, torch.Tensor] = {}
        self._modules = dict(zip(sites, hooked.sites, strict=True))
        self._skipper = Skipper(list(hooked.blocks))

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Compute what is the same under all pushes, and forget that of earlier trials."""
        self.states, self.unsteered = {}, {}
        for trial in trials:
            with self._recording() as found:
                self.unsteered[trial] = self._plain(trial)
            self.states |= {(trial, site): states for site, states in found.items()}

    def cost(self, trial: Trial) -> int:
        """What one push takes of a pass's budget of tokens."""
        return len(trial.tokens)

    def logits(self, site: int, jobs: Sequence[Job]) -> torch.Tensor:
        found = []
        for job in jobs:
            with changing(self.hooked, self._modules[site], partial(pushed, job)):
                found.append(self._plain(job[0]))
        return torch.stack(found)

    def _plain(self, trial: Trial) -> torch.Tensor:
        ids = self.hooked.tensor([trial.tokens])
        with self.hooked.last_logits_only():
            return self.hooked.call(input_ids=ids, use_cache=False).logits[0, -1]

    @contextmanager
    def _recording(self) -> Iterator[dict[int, torch.Tensor]]:
        found: dict[int, torch.Tensor] = {}

        def keep(site: int, hidden: torch.Tensor) -> torch.Tensor:
            found[site] = hidden[0].clone()
            return hidden

        with self._skipper.watching(), ExitStack() as hooks:
            for site, module in self._modules.items():
                hooks.enter_context(changing(self.hooked, module, partial(keep, site)))
            yield found

    @contextmanager
    def _starting_from(self, site: int, states: torch.Tensor) -> Iterator[None]:
        module = self._modules[site]
        with self._skipper.through(site), changing(self.hooked, module, lambda _: states):
            yield

    def _logits_at(self, rows: Any, **inputs: Any) -> torch.Tensor:
        """At `rows` of the flattened input."""
        with self.hooked.logits_only_at(rows):
            return self.hooked.call(**inputs).logits[0]


class Padded(Alone):
    """A trial's pushes as the rows of one batch, through the blocks above the layer."""

    def logits(self, site: int, jobs: Sequence[Job]) -> torch.Tensor:
        found = []
        for trial, own in groupby(jobs, key=lambda job: job[0]):
            states = torch.stack([pushed(job, self.states[trial, site]) for job in own])
            rows, length, _ = states.shape
            ids = self.hooked.tensor([trial.tokens[-length:]] * rows)
            inputs = self._context(trial, rows)
            with self._starting_from(site, states):
                last = np.arange(1, rows + 1) * length - 1
                found.append(self._logits_at(last, input_ids=ids, **inputs))
        return torch.cat(found)

    def _context(self, trial: Trial, rows: int) -> dict[str, Any]:
        return {"use_cache": False}


class PrefixCache(Padded):
    """The same from the candidate's token on, on copies of the model's cache."""

    def prepare(self, trials: Sequence[Trial]) -> None:
        self.states, self.unsteered = {}, {}
        prefixes = {trial.tokens[: trial.start] for trial in trials}
        self._caches = {prefix: self.hooked.extend(prefix, None) for prefix in prefixes}
        for trial in trials:
            ids = self.hooked.tensor([trial.tokens[trial.start :]])
            with self._recording() as found:
                logits = self._logits_at([-1], input_ids=ids, **self._context(trial, 1))
            self.unsteered[trial] = logits[0]
            self.states |= {(trial, site): states for site, states in found.items()}

    def cost(self, trial: Trial) -> int:
        # Each row holds a copy of the prefix's keys and values.
        return trial.steered + trial.start // 8

    def _context(self, trial: Trial, rows: int) -> dict[str, Any]:
        cache = copy.deepcopy(self._caches[trial.tokens[: trial.start]])
        cache.reorder_cache(self.hooked.tensor([0] * rows))
        return {"cache": cache, "use_cache": True}


def pushed(job: Job, states: torch.Tensor) -> torch.Tensor:
    """`states` end with the trial's last token."""
    trial, push = job
    states = states.clone()
    own = states.view(-1, states.shape[-1])[-trial.steered :]
    own.copy_(push.applied(own))
    return states
