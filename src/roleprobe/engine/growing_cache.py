"""Keys and values that grow in place. transformers copies all of them for every new token."""

from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

SPARE_TOKENS = 64


class GrowingLayer(DynamicLayer):
    keys: torch.Tensor
    values: torch.Tensor
    _rooms: tuple[torch.Tensor, ...] = ()
    """`keys` and `values` are views of their starts."""

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple:
        start = self.keys.shape[2]
        end = start + keys.shape[2]
        if not self._rooms or end > self._rooms[0].shape[2]:
            self._rooms = tuple(_with_room(own, end) for own in (self.keys, self.values))
        for room, added in zip(self._rooms, (keys, values), strict=True):
            room[:, :, start:end] = added
        self.keys, self.values = (room[:, :, :end] for room in self._rooms)
        return self.keys, self.values

    def reorder_cache(self, rows: torch.Tensor) -> None:
        super().reorder_cache(rows)
        self._rooms = ()


def grow_in_place(cache: Any) -> None:
    """Layers of any other kind hold more than keys and values, and stay as they are."""
    for number, layer in enumerate(getattr(cache, "layers", ())):
        if type(layer) is DynamicLayer and layer.get_seq_length():
            cache.layers[number] = GrowingLayer()
            vars(cache.layers[number]).update(vars(layer))


def _with_room(held: torch.Tensor, tokens: int) -> torch.Tensor:
    room = held.new_empty(*held.shape[:2], tokens + SPARE_TOKENS, held.shape[3])
    room[:, :, : held.shape[2]] = held
    return room
