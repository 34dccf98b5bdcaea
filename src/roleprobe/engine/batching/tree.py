"""Each distinct token once: prompts packed as a trie, under a mask of each token's ancestors."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache

from roleprobe.engine.batching.pack import Pack, Reach
from roleprobe.engine.batching.trie import KeptTokens, KeysAndValues, Trie, joined
from roleprobe.engine.batching.way import Way, left_padded
from roleprobe.engine.hooked_model import HookedModel, Step
from roleprobe.engine.readings import Launched, fetch, wanted_by
from roleprobe.engine.requests import Read, Reading, Tokens, shared_length
from roleprobe.engine.transfers import Sent, upload
from roleprobe.models.threads import after_forward, before_forward

ROWS, TOKENS = 0, 2


class Tree(Way):
    """Keeps the keys and values of the last passes and the last replies, for what follows them."""

    def __init__(self, hooked: HookedModel) -> None:
        super().__init__(hooked)
        self.overlaps = hooked.on_card
        self.forget()

    def forget(self) -> None:
        self._last_passes: list[KeptTokens] = []
        self._last_replies: KeptTokens | None = None
        self._ended: list[tuple[Tokens, list[KeysAndValues]]] = []

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        return [list(reads)]

    def run(self, batch: Sequence[Read]) -> list[Reading]:
        return self.launch(batch)()

    def launch(self, batch: Sequence[Read]) -> Launched:
        return fetch(batch, *self._pass(batch))

    @torch.inference_mode()
    def start_replies(self, prompts: Sequence[Tokens], budget: int) -> Step:
        """The prompts run as trees, and each row then gets a copy of its own keys and values."""
        width = max(map(len, prompts))
        states, logits, rows = [], [], []
        for pack in _packs(prompts, budget):
            _, found, odds = self._pass([Read(prompt, scored=(0,)) for prompt in pack])
            kept = self._last_passes[-1]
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
    def _pass(self, batch: Sequence[Read]) -> tuple[Sent, torch.Tensor, torch.Tensor]:
        """It only adds to the device's queue: nothing here waits for a result."""
        hooked, trie = self.hooked, Trie([read.tokens for read in batch])
        spans = [trie.paths[read.tokens][-read.span :] for read in batch]
        reused, sources = self._reusable(trie, np.concatenate(spans))
        fresh = np.setdiff1d(np.arange(len(trie.tokens)), reused, assume_unique=True)
        order = np.concatenate([reused, fresh])
        slot = np.argsort(order)
        pack = Pack(hooked, trie, fresh, order, visible_by_kind(hooked.config))
        rows = wanted_by(batch, [slot[span] - len(reused) for span in spans])
        rows["distinct_rows"] = np.unique(rows["rows"])

        wanted, packed, places = upload(hooked.device, rows, pack.arrays, sources)
        parts = [kept.select(own[None], not self._keeps(kept)) for kept, own in places.items()]
        cache = as_cache(joined(block, TOKENS) for block in zip(*parts, strict=True))
        with mlp_only_at(hooked.last_block, wanted["distinct_rows"]):
            states, logits = hooked.states_and_logits(batch, wanted, **pack.inputs(packed, cache))
        prompts = [(prompt, slot[path]) for prompt, path in trie.paths.items()]
        blocks = [(layer.keys, layer.values) for layer in cache.layers]
        self._last_passes.append(KeptTokens(prompts, blocks))
        return wanted, states, logits

    def _reusable(
        self, trie: Trie, read: np.ndarray
    ) -> tuple[np.ndarray, dict[KeptTokens, np.ndarray]]:
        """The nodes that need not run again, and in that order, their places where they are."""
        if self._ended:
            self._last_replies, self._ended = _in_one_row(self._ended), []
        # Where passes overlap, a pass's follow-ups come with the next but one. Older ones are
        # forgotten first, so that a pass that fails leaves nothing half updated.
        passes = self._last_passes
        self._last_passes = passes[-1:] if self.overlaps else []
        wanted = np.ones(len(trie.tokens), bool)
        wanted[read] = False
        nodes, sources = [np.empty(0, np.int64)], {}
        for kept in filter(None, (*passes, self._last_replies)):
            places = kept.places(trie)
            if len(found := np.flatnonzero(wanted & (places >= 0))):
                wanted[found] = False
                nodes.append(found)
                sources[kept] = places[found]
        return np.concatenate(nodes), sources

    def _keeps(self, kept: KeptTokens) -> bool:
        return kept in (*self._last_passes, self._last_replies)


def tree_inputs(
    hooked: HookedModel, trie: Trie, fresh: np.ndarray, order: np.ndarray, cache: Any
) -> dict[str, Any]:
    """A pass over the `fresh` nodes. `order` has those in `cache` first, and then these."""
    pack = Pack(hooked, trie, fresh, order, visible_by_kind(hooked.config))
    [sent] = upload(hooked.device, pack.arrays)
    return pack.inputs(sent, cache)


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
