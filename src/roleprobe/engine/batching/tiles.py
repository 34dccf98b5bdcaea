"""Attention in tiles: neighbouring queries, against only the keys that one of them sees.

Most of a pack's mask is closed, and torch scores every pair before it applies a mask.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from roleprobe.engine.cpu_kernels import trim_memory

CPU_QUERIES = 64
# On a card, gathering a key costs more than scoring it, so more queries share it.
CARD_QUERIES = 128
# A long prompt's keys are gathered for each of its tiles. This bounds the copies of a pass's keys.
MOST_COPIES = 4
# A card's kernel copies a mask whose rows are not aligned.
KEY_MULTIPLE = 16

Group = tuple[np.ndarray, np.ndarray]
"""Tiles that run as one batch: a row of queries for each, and a row of keys, padded with -1."""


def tiled(seen_by: Callable[[np.ndarray], np.ndarray], queries: int, on_card: bool) -> list[Group]:
    """`seen_by` takes tiles by queries, and marks at least the keys that each tile sees."""
    most = CARD_QUERIES if on_card else CPU_QUERIES
    while True:
        count = -(-queries // most)
        height = -(-queries // count)
        # The last query fills up the last tile.
        rows = np.arange(count * height).clip(max=queries - 1).reshape(count, height)
        seen = seen_by(rows)
        if not on_card or seen.sum() <= MOST_COPIES * seen.shape[1]:
            break
        most *= 2
    # A call costs a card's host time, and a CPU nothing.
    groups = _of_like_size(seen.sum(1)) if on_card else [[tile] for tile in range(count)]
    return [(rows[tiles], _padded(seen[tiles])) for tiles in groups]


def _of_like_size(sizes: np.ndarray) -> list[list[int]]:
    """Padding at most doubles a tile's keys."""
    groups: list[list[int]] = []
    for tile in np.argsort(-sizes).tolist():
        if not groups or 2 * sizes[tile] < sizes[groups[-1][0]]:
            groups.append([])
        groups[-1].append(tile)
    return groups


def _padded(seen: np.ndarray) -> np.ndarray:
    sizes = seen.sum(1)
    keys = np.full((len(seen), -(-sizes.max() // KEY_MULTIPLE) * KEY_MULTIPLE), -1)
    keys[np.arange(keys.shape[1]) < sizes[:, None]] = seen.nonzero()[1]
    return keys


class Tiles(NamedTuple):
    """A group on its device."""

    queries: torch.Tensor
    keys: torch.Tensor
    mask: torch.Tensor

    def moved(self, like: torch.Tensor) -> "Tiles":
        return Tiles(self.queries.to(like.device), self.keys.to(like.device), self.mask.to(like))


class TiledMask(torch.Tensor):
    """An additive mask under which torch's attention runs in tiles.

    To anything else, such as eager attention, it is the whole mask. So no model is changed for it.
    """

    groups: list[Tiles]

    @staticmethod
    def of(whole: torch.Tensor, groups: Sequence[tuple[torch.Tensor, ...]]) -> "TiledMask":
        """`whole` is queries by keys."""
        mask = whole[None, None].as_subclass(TiledMask)
        mask.groups = []
        for queries, padded in groups:
            keys = padded.clamp(min=0)
            part = whole[queries[:, :, None], keys[:, None]].contiguous()
            part.masked_fill_(padded[:, None] < 0, torch.finfo(whole.dtype).min)
            mask.groups.append(Tiles(queries, keys, part[:, None]))
        return mask

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is scaled_dot_product_attention:
            return _attention(*args, **(kwargs or {}))
        found = torch.Tensor.__torch_function__(func, (), args, kwargs)
        # accelerate moves a block's inputs to its card.
        if func is torch.Tensor.to and type(args[0]) is cls and type(found) is not cls:
            groups = [tiles.moved(found) for tiles in args[0].groups]
            if found.is_floating_point():
                found = found.as_subclass(cls)
                found.groups = groups
        return found


def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: TiledMask,
    *rest: Any,
    **options: Any,
) -> torch.Tensor:
    """Each of the three is one row by heads by tokens by width."""
    if len(query) != 1 or attn_mask.shape[2:] != (query.shape[2], key.shape[2]):
        whole = attn_mask.as_subclass(torch.Tensor)
        return scaled_dot_product_attention(query, key, value, whole, *rest, **options)
    trim_memory(query)
    output = None
    for queries, keys, mask in attn_mask.groups:
        gathered = (_gathered(query, queries), _gathered(key, keys), _gathered(value, keys))
        part = scaled_dot_product_attention(*gathered, mask, *rest, **options)
        part = part.transpose(1, 2).flatten(0, 1)
        if output is None:
            # In the layout that the model asks for next, which saves it a copy.
            output = part.new_empty(query.shape[2], *part.shape[1:])
        output.index_copy_(0, queries.flatten(), part)
    assert output is not None
    return output.transpose(0, 1)[None]


def _gathered(row: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    return row[0].index_select(1, tokens.flatten()).unflatten(1, tokens.shape).transpose(0, 1)
