"""Serves steered outcomes from the cache, and computes the others in the fastest exact way."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import torch

from roleprobe.causal.steering.choice import WAYS, checked_way
from roleprobe.causal.steering.trials import Job, Outcome, Push, Trial
from roleprobe.causal.steering.ways import Alone
from roleprobe.engine.batching.proof import Proof
from roleprobe.engine.cache import Cache, key_of
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.request_runner import token_limit
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.models.loading import Loader
from roleprobe.models.memory import does_not_fit, fits
from roleprobe.models.shape import shareable_length, state_width


class SteeringRunner:
    """Its keys start with words that no plain value's do, so neither is served as the other."""

    def __init__(
        self, loader: Loader, sites: Sequence[int], settings: Extraction, sample: Sequence[Trial]
    ) -> None:
        """The way is checked on `sample`. The weights are not read while the cache suffices."""
        self._shards = Cache(settings.cache, loader.identity, loader.files.checkpoint.id, ()).shards
        self._loader, self._sites, self._wanted, self._sample = loader, sites, settings.way, sample
        self._limit, self._cache_folder = token_limit(loader, settings), settings.cache
        self._shareable = shareable_length(loader.config.get_text_config())
        self.way_name: str | None = None
        self.pushes_run = 0

    def states(self, trials: Sequence[Trial]) -> dict[tuple[Trial, int], np.ndarray]:
        """By trial and site, the unsteered states from the candidate's token on."""
        keys = {(t, site): key_of("tail", astuple(t), site) for t in trials for site in self._sites}
        found = {place: self._shards.get(key) for place, key in keys.items()}
        if None in found.values():
            way = self._prepared(trials)
            for (trial, site), key in keys.items():
                states = way.states[trial, site][-trial.steered :].float().cpu().numpy()
                found[trial, site] = found[trial, site] or self._stored(key, states)
        return {p: _values(value).reshape(p[0].steered, -1) for p, value in found.items()}

    def outcomes(self, jobs: Mapping[int, Sequence[Job]]) -> dict[int, list[Outcome]]:
        """By site. The jobs are those of one question, and each trial's stand together."""
        names = {
            trial: digest(astuple(trial)) for trial in {t for own in jobs.values() for t, _ in own}
        }
        keys = {s: [key_of("steered", names[t], s, p.key) for t, p in jobs[s]] for s in jobs}
        found = {key: self._shards.get(key) for own in keys.values() for key in own}
        way = self._prepared(sorted(names, key=astuple)) if None in found.values() else None
        for site, own in keys.items():
            todo = {k: job for k, job in zip(own, jobs[site], strict=True) if found[k] is None}
            if way and todo:
                for key, outcome in zip(todo, self._run(way, site, [*todo.values()]), strict=True):
                    found[key] = self._stored(key, np.array(outcome))
        self._shards.flush_if_due()
        return {s: [Outcome(*_values(found[k]).tolist()) for k in own] for s, own in keys.items()}

    def unsteered(self, trials: Sequence[Trial]) -> list[Outcome]:
        """The trials are those of one question."""
        site, width = self._sites[-1], state_width(self._loader.config.get_text_config())
        return self.outcomes({site: [(trial, Push(np.zeros(width))) for trial in trials]})[site]

    def flush(self) -> None:
        self._shards.flush()

    def _stored(self, key: bytes, values: np.ndarray) -> bytes:
        if not np.isfinite(values).all():
            raise UserError(
                "The steered model gave values that are not finite. Lower `causal.doses`, or set "
                "`dtype: float32`."
            )
        self._shards.put(key, content := values.astype("<f4").tobytes())
        return content

    @torch.inference_mode()
    def _prepared(self, trials: Sequence[Trial]) -> Alone:
        way, longest = self._way, max(len(trial.tokens) for trial in trials)
        if longest > self._shareable:
            way = Alone(way.hooked, self._sites)
        if not fits(lambda: way.prepare(trials)):
            raise does_not_fit(f"A question of {longest} tokens", self._loader.on_gpu)
        return way

    @torch.inference_mode()
    def _run(self, way: Alone, site: int, jobs: list[Job]) -> list[Outcome]:
        found: list[Outcome] = []
        while rest := jobs[len(found) :]:
            costs = np.cumsum([way.cost(trial) for trial, _ in rest])
            batch = rest[: max(1, (costs <= self._limit.size).sum())]
            if fits(partial(_add_outcomes, found, way, site, batch)):
                self._limit.fitted()
            elif len(batch) == 1:
                raise does_not_fit("One steered prompt", self._loader.on_gpu)
            else:
                self._limit.ran_out(int(costs[len(batch) - 1]))
        self.pushes_run += len(jobs)
        return found

    @cached_property
    def _way(self) -> Alone:
        hooked = HookedModel(self._loader.model, self._sites)
        sample = [trial for trial in self._sample if len(trial.tokens) <= self._shareable]
        proof = Proof(hooked, self._cache_folder)
        self.way_name = checked_way(hooked, proof, self._sites, self._wanted, sample)
        return WAYS[self.way_name](hooked, self._sites)


def _add_outcomes(found: list[Outcome], way: Alone, site: int, jobs: Sequence[Job]) -> None:
    logits = way.logits(site, jobs)
    new: list[Outcome] = []
    for trial, own in groupby(jobs, key=lambda job: job[0]):
        rows = logits[len(new) : len(new) + len(list(own))]
        new += trial.outcomes(rows, way.unsteered[trial])
    found += new


def _values(content: bytes | None) -> np.ndarray:
    assert content is not None
    return np.frombuffer(content, "<f4")
