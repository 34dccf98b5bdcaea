"""Each distinct token once: prompts packed as a trie, under a mask of each token's ancestors."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from roleprobe.extraction.batching.strategy import BatchingStrategy
from roleprobe.extraction.requests import Read, Reading, Tokens, shared_length

# These apply `sliding_window` in every layer. Others name their layers, or ignore the key.
WINDOW_IN_EVERY_LAYER = {"mistral", "mixtral", "phi3", "qwen3_moe"}


class Trie:
    """Nodes are numbered depth first, so a node's descendants follow it without a gap."""

    def __init__(self, prompts: Sequence[Tokens]) -> None:
        self.paths: dict[Tokens, np.ndarray] = {}
        tokens: list[int] = []
        depths: list[int] = []
        previous: Tokens = ()
        path = np.empty(0, np.int64)
        for prompt in sorted(set(prompts)):
            shared = shared_length(previous, prompt)
            path = np.concatenate([path[:shared], len(tokens) + np.arange(len(prompt) - shared)])
            tokens += prompt[shared:]
            depths += range(shared, len(prompt))
            self.paths[prompt], previous = path, prompt
        self.tokens, self.depths = np.array(tokens), np.array(depths)
        self.last_descendant = np.zeros(len(tokens), np.int64)
        for path in self.paths.values():
            self.last_descendant[path] = path[-1]


class Tree(BatchingStrategy):
    """Keeps the last pass's keys and values, for the template's head and follow-up prompts."""

    _cache: Any = None
    _slots: Sequence[tuple[Tokens, np.ndarray]] = ()
    """The last pass's prompts, sorted, each with its tokens' places in the cache."""

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        return [list(reads)]

    @torch.inference_mode()
    def run(self, batch: Sequence[Read]) -> list[Reading]:
        trie = Trie([read.tokens for read in batch])
        spans = [trie.paths[read.tokens][-read.span :] for read in batch]
        source = self._cached_places(trie)
        source[np.concatenate(spans)] = -1
        reused, fresh = np.flatnonzero(source >= 0), np.flatnonzero(source < 0)
        order = np.concatenate([reused, fresh])
        slot = np.argsort(order)

        cache = self._take_cache(source[reused])
        tensor = self.hooked.tensor
        places = [slot[span] - len(reused) for span in spans]
        with _mlp_only_at(self.hooked.last_block, tensor(np.unique(np.concatenate(places)))):
            readings = self.hooked.read(
                batch,
                [place.tolist() for place in places],
                input_ids=tensor(trie.tokens[fresh])[None],
                position_ids=tensor(trie.depths[fresh])[None],
                attention_mask=self._mask(trie, fresh, order),
                cache=cache,
                use_cache=True,
            )
        self._cache = cache
        self._slots = [(prompt, slot[path]) for prompt, path in trie.paths.items()]
        return readings

    def _cached_places(self, trie: Trie) -> np.ndarray:
        """For each node, its place in the last pass's cache, or -1."""
        places = np.full(len(trie.tokens), -1)
        for prompt, path in trie.paths.items():
            index = bisect(self._slots, prompt, key=lambda entry: entry[0])
            for neighbour, slots in self._slots[max(index - 1, 0) : index + 1]:
                shared = shared_length(prompt, neighbour)
                places[path[:shared]] = slots[:shared]
        return places

    def _take_cache(self, places: np.ndarray) -> Any:
        # Forgotten first, so that a pass that fails leaves nothing half updated.
        cache, self._cache, self._slots = self._cache, None, ()
        if not len(places):
            return DynamicCache()
        index = self.hooked.tensor(places)
        for layer in cache.layers:
            index = index.to(layer.keys.device)
            layer.keys = layer.keys.index_select(2, index)
            layer.values = layer.values.index_select(2, index)
        return cache

    def _mask(self, trie: Trie, queries: np.ndarray, keys: np.ndarray) -> Any:
        tensor, config = self.hooked.tensor, self.hooked.config
        query = tensor(queries)[:, None]
        visible = (tensor(keys) <= query) & (query <= tensor(trie.last_descendant[keys]))

        def additive(window: int | None) -> torch.Tensor:
            allowed = visible
            if window:
                distance = tensor(trie.depths[queries])[:, None] - tensor(trie.depths[keys])
                allowed = visible & (distance < window)
            dtype = self.hooked.model.dtype
            mask = torch.zeros(allowed.shape, dtype=dtype, device=allowed.device)
            return mask.masked_fill_(~allowed, torch.finfo(dtype).min)[None, None]

        window = getattr(config, "sliding_window", None)
        if config.model_type in WINDOW_IN_EVERY_LAYER:
            return additive(window)
        if "sliding_attention" in (getattr(config, "layer_types", None) or ()):
            return {"full_attention": additive(None), "sliding_attention": additive(window)}
        return additive(None)


@contextmanager
def _mlp_only_at(block: Any, rows: torch.Tensor) -> Iterator[None]:
    """No later block attends to the last one's output, so only the rows that are read matter."""
    shapes = []

    def narrow(_: Any, arguments: tuple) -> tuple:
        hidden = arguments[0]
        shapes.append(hidden.shape)
        return (hidden[:, rows.to(hidden.device)], *arguments[1:])

    def widen(_: Any, __: Any, output: torch.Tensor) -> torch.Tensor:
        return output.new_zeros(shapes.pop()).index_copy_(1, rows.to(output.device), output)

    # An architecture without this part runs whole: the stand-in is never called.
    mlp = getattr(block, "mlp", torch.nn.Identity())
    with mlp.register_forward_pre_hook(narrow), mlp.register_forward_hook(widen):
        yield
