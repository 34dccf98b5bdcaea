"""A question's prefix once, then its endings in one batch on copies of the model's cache."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from roleprobe.engine.batching.padded import read_padded, rows_of
from roleprobe.engine.batching.way import Way
from roleprobe.engine.requests import Read, Reading, Tokens, shared_length


class PrefixCache(Way):
    lookahead = 4
    _head: Tokens = ()
    """What the latest prompts all start with."""
    _stored: tuple[Tokens, Any] = ((), None)

    def forget(self) -> None:
        self._stored = ((), None)

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        self._head = _common_start(reads)
        batches: list[list[Read]] = []
        for read in sorted(reads, key=lambda read: read.tokens):
            if batches and self._belong_together([*batches[-1], read], budget):
                batches[-1].append(read)
            else:
                batches.append([read])
        return batches

    @torch.inference_mode()
    def run(self, batch: Sequence[Read]) -> list[Reading]:
        prefix, rows = _common_start(batch), rows_of(batch)
        if not prefix:
            return read_padded(self.hooked, batch, rows, 0, use_cache=False)
        head = next((h for h in (self._stored[0], self._head) if h and prefix[: len(h)] == h), ())
        if head != self._stored[0]:
            self._stored = (head, self.hooked.extend(head, None) if head else None)
        # A forward pass changes its cache in place.
        cache = copy.deepcopy(self._stored[1])
        if len(prefix) > len(head):
            cache = self.hooked.extend(prefix[len(head) :], cache)
        cache.reorder_cache(self.hooked.tensor([0] * len(rows)))
        return read_padded(self.hooked, batch, rows, len(prefix), cache=cache, use_cache=True)

    def _belong_together(self, reads: list[Read], budget: int) -> bool:
        shared = len(_common_start(reads))
        ending = max(len(read.tokens) for read in reads) - shared
        worthwhile = shared > len(self._head) + ending // 2 or len(self._head) > ending
        return worthwhile and len(reads) * ending <= budget


def _common_start(reads: Sequence[Read]) -> Tokens:
    """The tokens that all share, short of any that one of them reads."""
    prompts = [read.tokens for read in reads]
    unread = min(len(read.tokens) - read.span for read in reads)
    return prompts[0][: min(unread, shared_length(min(prompts), max(prompts)))]
