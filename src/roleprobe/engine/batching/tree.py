"""Each distinct token once: prompts packed as a trie, under a mask of each token's ancestors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from roleprobe.engine.batching.trie import KeptTokens, KeysAndValues, Trie, joined
from roleprobe.engine.batching.way import Way, left_padded
from roleprobe.engine.hooked_model import HookedModel, Step, readings_of
from roleprobe.engine.requests import Read, Reading, Tokens, shared_length
from roleprobe.models.threads import after_forward, before_forward

ROWS, TOKENS = 0, 2
Reach = Callable[[Any, Any], Any]
"""From the depths of queries and of their ancestors, whether the one attends to the other."""


class Tree(Way):
    """Keeps the keys and values of the last pass and the last replies, for what follows them."""

    def __init__(self, hooked: HookedModel) -> None:
        super().__init__(hooked)
        self.forget()

    def forget(self) -> None:
        self._last_pass: KeptTokens | None = None
        self._last_replies: KeptTokens | None = None
        self._ended: list[tuple[Tokens, list[KeysAndValues]]] = []

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        return [list(reads)]

    def run(self, batch: Sequence[Read]) -> list[Reading]:
        states, logits, _ = self._pass(batch)
        return readings_of(batch, states, logits)

    @torch.inference_mode()
    def start_replies(self, prompts: Sequence[Tokens], budget: int) -> Step:
        """The prompts run as trees, and each row then gets a copy of its own keys and values."""
        width = max(map(len, prompts))
        states, logits, rows = [], [], []
        for pack in _packs(prompts, budget):
            found, odds, kept = self._pass([Read(prompt, scored=(0,)) for prompt in pack])
            slots = dict(kept.prompts)
            places = left_padded([slots[prompt].tolist() for prompt in pack], width)
            rows.append(list(kept.select(self.hooked.tensor(places))))
            states.append(found)
            logits.append(odds)
        self._last_replies = None
        cache = as_cache(joined([own.pop(0) for own in rows], ROWS) for _ in range(len(rows[0])))
        return Step(torch.cat(logits), torch.cat(states), cache)

    @torch.inference_mode()
    def reply_ended(self, tokens: Tokens, cache: Any, row: int) -> None:
        own = (slice(row, row + 1), slice(None), slice(-len(tokens), None))
        blocks = [(layer.keys[own].clone(), layer.values[own].clone()) for layer in cache.layers]
        self._ended.append((tokens, blocks))

    @torch.inference_mode()
    def _pass(self, batch: Sequence[Read]) -> tuple[torch.Tensor, torch.Tensor, KeptTokens]:
        trie = Trie([read.tokens for read in batch])
        spans = [trie.paths[read.tokens][-read.span :] for read in batch]
        reused, cache = self._reuse(trie, np.concatenate(spans))
        fresh = np.setdiff1d(np.arange(len(trie.tokens)), reused)
        order = np.concatenate([reused, fresh])
        slot = np.argsort(order)

        tensor = self.hooked.tensor
        places = [slot[span] - len(reused) for span in spans]
        with mlp_only_at(self.hooked.last_block, tensor(np.unique(np.concatenate(places)))):
            states, logits = self.hooked.states_and_logits(
                batch,
                [place.tolist() for place in places],
                **tree_inputs(self.hooked, trie, fresh, order, cache),
            )
        self._last_pass = KeptTokens(
            [(prompt, slot[path]) for prompt, path in trie.paths.items()],
            [(layer.keys, layer.values) for layer in cache.layers],
        )
        return states, logits, self._last_pass

    def _reuse(self, trie: Trie, read: np.ndarray) -> tuple[np.ndarray, Any]:
        """The nodes that need not run again, and a cache that holds them in that order."""
        if self._ended:
            self._last_replies, self._ended = _in_one_row(self._ended), []
        # Forgotten first, so that a pass that fails leaves nothing half updated.
        last_pass, self._last_pass = self._last_pass, None
        wanted = np.ones(len(trie.tokens), bool)
        wanted[read] = False
        nodes, parts = [np.empty(0, np.int64)], []
        for kept in filter(None, (last_pass, self._last_replies)):
            places = kept.places(trie)
            if len(found := np.flatnonzero(wanted & (places >= 0))):
                wanted[found] = False
                nodes.append(found)
                parts.append(
                    kept.select(self.hooked.tensor(places[found])[None], kept is last_pass)
                )
        cache = as_cache(joined(block, TOKENS) for block in zip(*parts, strict=True))
        return np.concatenate(nodes), cache


def tree_inputs(
    hooked: HookedModel, trie: Trie, fresh: np.ndarray, order: np.ndarray, cache: Any
) -> dict[str, Any]:
    """A pass over the `fresh` nodes. `order` has those in `cache` first, and then these."""
    return {
        "input_ids": hooked.tensor(trie.tokens[fresh])[None],
        "position_ids": hooked.tensor(trie.depths[fresh])[None],
        "attention_mask": _tree_mask(hooked, trie, fresh, order),
        "cache": cache,
        "use_cache": True,
    }


def _tree_mask(hooked: HookedModel, trie: Trie, queries: np.ndarray, keys: np.ndarray) -> Any:
    tensor, config = hooked.tensor, hooked.config
    query = tensor(queries)[:, None]
    visible = (tensor(keys) <= query) & (query <= tensor(trie.last_descendant[keys]))

    def additive(reach: Reach | None) -> torch.Tensor:
        allowed = visible
        if reach:
            allowed = visible & reach(
                tensor(trie.depths[queries])[:, None], tensor(trie.depths[keys])
            )
        dtype = hooked.model.dtype
        mask = torch.zeros(allowed.shape, dtype=dtype, device=allowed.device)
        return mask.masked_fill_(~allowed, torch.finfo(dtype).min)[None, None]

    masks = {kind: additive(reach) for kind, reach in visible_by_kind(config).items()}
    return masks if len(masks) > 1 else masks.popitem()[1]


def visible_by_kind(config: Any) -> dict[str, Reach | None]:
    """For each kind of layer that the model has. None stands for all of a token's ancestors."""
    # A checkpoint may carry a key that its architecture does not know, and ignores.
    window = config.sliding_window if hasattr(type(config), "sliding_window") else None
    chunk = getattr(config, "attention_chunk_size", None)
    reaches: dict[str, Reach | None] = {
        "full_attention": None,
        "sliding_attention": lambda query, key: query - key < window,
        "chunked_attention": lambda query, key: query // chunk == key // chunk,
    }
    only = "sliding_attention" if window else "full_attention"
    kinds = dict.fromkeys(getattr(config, "layer_types", None) or [only])
    if others := [kind for kind in kinds if kind not in reaches]:
        raise NotImplementedError(f"a mask cannot keep prompts apart in `{others[0]}` layers")
    return {kind: reaches[kind] for kind in kinds}


def _packs(prompts: Sequence[Tokens], budget: int) -> list[list[Tokens]]:
    """Runs of neighbours, each with about `budget` distinct tokens."""
    packs: list[list[Tokens]] = [[]]
    size = 0
    for previous, prompt in zip([(), *prompts], prompts, strict=False):
        if size >= budget:
            packs.append([])
            size = 0
        packs[-1].append(prompt)
        size += len(prompt) - shared_length(previous, prompt)
    return packs


def _in_one_row(ended: list[tuple[Tokens, list[KeysAndValues]]]) -> KeptTokens:
    ended.sort(key=lambda entry: entry[0])
    ends = np.cumsum([len(tokens) for tokens, _ in ended])
    return KeptTokens(
        [(t, np.arange(end - len(t), end)) for (t, _), end in zip(ended, ends, strict=True)],
        [joined([own.pop(0) for _, own in ended], TOKENS) for _ in range(len(ended[0][1]))],
    )


def as_cache(blocks: Iterable[KeysAndValues]) -> Any:
    cache = DynamicCache()
    for number, (keys, values) in enumerate(blocks):
        cache.update(keys, values, number)
    return cache


@contextmanager
def mlp_only_at(block: Any, rows: torch.Tensor) -> Iterator[None]:
    """No later block attends to the last one's output, so only the rows that are read matter."""
    shapes = []

    def narrow(_: Any, arguments: tuple) -> tuple:
        hidden = arguments[0]
        shapes.append(hidden.shape)
        return (hidden[:, rows.to(hidden.device)], *arguments[1:])

    def widen(_: Any, __: Any, output: Any) -> Any:
        if isinstance(output, tuple):
            return (widen(_, __, output[0]), *output[1:])
        return output.new_zeros(shapes.pop()).index_copy_(1, rows.to(output.device), output)

    # An architecture without this part runs whole: the stand-in is never called.
    mlp = getattr(block, "mlp", torch.nn.Identity())
    with before_forward(mlp, narrow), after_forward(mlp, widen):
        yield
