"""Batches of prompts of similar length."""

from collections.abc import Sequence
from typing import Any

from roleprobe.engine.batching.way import Way
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read, Reading, Tokens


class Padded(Way):
    lookahead = 16

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        batches: list[list[Read]] = []
        for read in sorted(reads, key=lambda read: len(read.tokens), reverse=True):
            if batches and (len(batches[-1]) + 1) * len(batches[-1][0].tokens) <= budget:
                batches[-1].append(read)
            else:
                batches.append([read])
        return batches

    def run(self, batch: Sequence[Read]) -> list[Reading]:
        return read_padded(self.hooked, batch, rows_of(batch), 0, use_cache=False)


def rows_of(batch: Sequence[Read]) -> list[Tokens]:
    """The prompts that are not the start of another one."""
    ordered = sorted({read.tokens for read in batch})
    following = [*ordered[1:], ()]
    return [a for a, b in zip(ordered, following, strict=True) if b[: len(a)] != a]


def read_padded(
    hooked: HookedModel, batch: Sequence[Read], rows: list[Tokens], skip: int, **inputs: Any
) -> list[Reading]:
    """Run the rows, less their first `skip` tokens.

    Padding goes on the right, where a causal model never sees it: no mask, no shifted positions.
    """
    width = max(map(len, rows)) - skip
    ids = [row[skip:] + row[-1:] * (width + skip - len(row)) for row in rows]
    places = []
    for read in batch:
        length = len(read.tokens)
        row = next(index for index, row in enumerate(rows) if row[:length] == read.tokens)
        end = row * width + length - skip
        places.append(range(end - read.span, end))
    return hooked.read(batch, places, input_ids=hooked.tensor(ids), **inputs)
