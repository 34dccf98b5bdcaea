"""The fastest way to run steered passes, for the architectures that allow a tree mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from roleprobe.causal.steering.trials import Job, Trial
from roleprobe.causal.steering.ways import Alone, pushed
from roleprobe.engine.batching.tree import as_cache, mlp_only_at, tree_inputs
from roleprobe.engine.batching.trie import KeptTokens, Trie

# Larger than any token id.
BRANCH = 2**32


class Tree(Alone):
    """All pushes in one row, as branches that attend to a single copy of the prefix."""

    _kept = KeptTokens([], [])

    def prepare(self, trials: Sequence[Trial]) -> None:
        self.states, self.unsteered = {}, {}
        trie = Trie([trial.tokens for trial in trials])
        places = self._kept.places(trie)
        steered = {trial: trie.paths[trial.tokens][trial.start :] for trial in trials}
        places[np.concatenate(list(steered.values()))] = -1
        inputs, slot = self._inputs(trie, places)
        row = slot - (places >= 0).sum()
        with self._recording() as found:
            logits = self._logits_at([row[nodes[-1]] for nodes in steered.values()], **inputs)
        self._kept = KeptTokens(
            [(prompt, slot[path]) for prompt, path in trie.paths.items()],
            [(layer.keys, layer.values) for layer in inputs["cache"].layers],
        )
        self.unsteered = dict(zip(steered, logits, strict=True))
        for trial, nodes in steered.items():
            self.states |= {(trial, site): found[site][row[nodes].tolist()] for site in found}

    def cost(self, trial: Trial) -> int:
        return trial.steered

    def logits(self, site: int, jobs: Sequence[Job]) -> torch.Tensor:
        # Raised ids make each push a branch of its own, though their tokens are the same.
        prompts = [
            trial.tokens[: trial.start] + tuple(t + n * BRANCH for t in trial.tokens[trial.start :])
            for n, (trial, _) in enumerate(jobs, 1)
        ]
        trie = Trie(prompts)
        places = self._kept.places(trie)
        inputs, slot = self._inputs(trie, places)
        row = slot - (places >= 0).sum()
        rows = [row[trie.paths[p][job[0].start :]] for p, job in zip(prompts, jobs, strict=True)]
        states = torch.cat([pushed(job, self.states[job[0], site]) for job in jobs])
        states = states[np.argsort(np.concatenate(rows)).tolist()]
        last = np.array([own[-1] for own in rows])
        with (
            self._starting_from(site, states[None]),
            mlp_only_at(self.hooked.last_block, self.hooked.tensor(last)),
        ):
            return self._logits_at(last, **inputs)

    def _inputs(self, trie: Trie, places: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """A pass over the nodes that have no place among the kept ones, and each node's slot."""
        reused, fresh = np.flatnonzero(places >= 0), np.flatnonzero(places < 0)
        order = np.concatenate([reused, fresh])
        cache = as_cache(
            self._kept.select(self.hooked.tensor(places[reused])[None]) if len(reused) else ()
        )
        inputs = tree_inputs(self.hooked, trie, fresh, order, cache)
        return inputs | {"input_ids": inputs["input_ids"] % BRANCH}, np.argsort(order)
