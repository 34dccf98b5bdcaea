"""Prompts as a trie of tokens, and the keys and values that are kept of earlier ones."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from roleprobe.engine.requests import Tokens, shared_length

KeysAndValues = tuple[torch.Tensor, torch.Tensor]
"""One block's, each as rows by heads by tokens by width."""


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


@dataclass(eq=False)
class KeptTokens:
    prompts: list[tuple[Tokens, np.ndarray]]
    """Sorted, each with its tokens' places in the one row of `blocks`."""
    blocks: list[KeysAndValues]

    def places(self, trie: Trie) -> np.ndarray:
        """For each node, its place here, or -1."""
        places = np.full(len(trie.tokens), -1)
        for prompt, path in trie.paths.items():
            index = bisect(self.prompts, prompt, key=lambda entry: entry[0])
            for neighbour, slots in self.prompts[max(index - 1, 0) : index + 1]:
                shared = shared_length(prompt, neighbour)
                places[path[:shared]] = slots[:shared]
        return places

    def select(self, places: torch.Tensor, last_use: bool = False) -> Iterator[KeysAndValues]:
        """Block by block, a row for each row of `places`. At their last use, blocks are let go."""
        for number in range(len(self.blocks)):
            keys, values = self.blocks.pop(0) if last_use else self.blocks[number]
            places = places.to(keys.device)
            yield keys[0][:, places].transpose(0, 1), values[0][:, places].transpose(0, 1)


def joined(parts: Sequence[KeysAndValues], axis: int) -> KeysAndValues:
    if len(parts) == 1:
        return parts[0]
    keys, values = zip(*parts, strict=True)
    return torch.cat(keys, axis), torch.cat(values, axis)
