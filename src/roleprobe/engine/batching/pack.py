"""A trie's nodes as one row of a model's input, under a mask of each token's ancestors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from roleprobe.engine.batching.tiles import TiledMask, tiled
from roleprobe.engine.batching.trie import Trie
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.transfers import Sent

Reach = Callable[[Any, Any], Any]
"""From the depths of queries and of their ancestors, whether the one attends to the other.

What a query reaches, every nearer one does.
"""


class Pack:
    """Planned on the host, so that nothing has to be read back from the device."""

    def __init__(
        self,
        hooked: HookedModel,
        trie: Trie,
        fresh: np.ndarray,
        order: np.ndarray,
        reaches: dict[str, Reach | None],
    ) -> None:
        """The `fresh` nodes run, in ascending order. `order` has the cache's nodes, then these."""
        self._dtype, self._reaches = hooked.model.dtype, reaches
        self.arrays: dict[Any, np.ndarray] = {
            "ids": trie.tokens[fresh],
            "positions": trie.depths[fresh],
            "depths": trie.depths[order],
            # The queries that have a key among their ancestors stand together.
            "first_query": np.searchsorted(fresh, order),
            "last_query": np.searchsorted(fresh, trie.last_descendant[order], "right") - 1,
        }
        self._groups = dict.fromkeys(reaches, 0)
        for kind, reach in reaches.items():
            groups = tiled(partial(self._seen_by, reach), len(fresh), hooked.on_card)
            self._groups[kind] = len(groups)
            for number, (queries, keys) in enumerate(groups):
                self.arrays |= {(kind, number, "queries"): queries, (kind, number, "keys"): keys}

    def inputs(self, sent: Sent, cache: Any) -> dict[str, Any]:
        """`sent` is `arrays`, on the device."""
        query = torch.arange(len(sent["ids"]), device=sent["ids"].device)[:, None]
        visible = (sent["first_query"] <= query) & (query <= sent["last_query"])
        masks = {kind: self._mask(kind, visible, sent) for kind in self._reaches}
        return {
            "input_ids": sent["ids"][None],
            "position_ids": sent["positions"][None],
            "attention_mask": masks if len(masks) > 1 else masks.popitem()[1],
            "cache": cache,
            "use_cache": True,
        }

    def _mask(self, kind: str, visible: torch.Tensor, sent: Sent) -> TiledMask:
        if reach := self._reaches[kind]:
            visible = visible & reach(sent["positions"][:, None], sent["depths"])
        whole = torch.full_like(visible, torch.finfo(self._dtype).min, dtype=self._dtype)
        numbers = range(self._groups[kind])
        groups = [(sent[kind, n, "queries"], sent[kind, n, "keys"]) for n in numbers]
        return TiledMask.of(whole.masked_fill_(visible, 0), groups)

    def _seen_by(self, reach: Reach | None, tiles: np.ndarray) -> np.ndarray:
        first, last, depths = map(self.arrays.__getitem__, ("first_query", "last_query", "depths"))
        seen = (first <= tiles[:, -1:]) & (tiles[:, :1] <= last) & (first <= last)
        if reach:
            shallowest = self.arrays["positions"][tiles].min(1, keepdims=True)
            seen &= reach(np.maximum(shallowest, depths), depths)
        return seen
