"""The replies that servers wrote, in a cache folder of their own, so that no GPU need be known.

One URL may serve other weights tomorrow. So each reply names its *sitting*, one connection to a
server, and each sitting begins with a trial by which it is judged. A refused sitting's replies
count as missing.
"""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from roleprobe.engine.cache import Cache, key_of
from roleprobe.engine.requests import Write, Written
from roleprobe.models.files import ModelFiles


class Opening(NamedTuple):
    """The start of a greedy reply, in a trial."""

    model: str
    prompt: list[int]
    tokens: list[int]
    text: str
    has_ids: bool


class ServedReplies:
    def __init__(self, root: Path, files: ModelFiles, model: str | None) -> None:
        """`model` is the server's name for it, where the user gave one."""
        identity = {"weights": files.weights, "adapter": files.adapter_weights, "served": model}
        labelled = identity | {"dtype": "a server's replies"}
        self.shards = Cache(root, labelled, files.checkpoint.id, ()).shards
        self.sittings: dict[str, None] = {}
        """Those whose replies have been used, in order."""
        self._usable: dict[str, bool] = {}

    def found(self, write: Write) -> Written | None:
        for entry in self._entries("reply", write.key_parts):
            if self._is_usable(sitting := entry.pop("sitting")):
                self.sittings[sitting] = None
                return Written(**entry)
        return None

    def put(self, sitting: str, write: Write, written: Written) -> None:
        self._append({"sitting": sitting, **vars(written)}, "reply", write.key_parts)

    def trial(self, sitting: str) -> list[Opening]:
        return [Opening(*entry) for entry in self._entries("trial", sitting)]

    def add_to_trial(self, sitting: str, opening: Opening) -> None:
        self._append(opening, "trial", sitting)

    def refuse(self, sitting: str) -> None:
        self._append(True, "refused", sitting)
        self._usable[sitting] = False

    def _is_usable(self, sitting: str) -> bool:
        if sitting not in self._usable:
            # Its trial may have been pruned.
            is_refused = any(self._entries("refused", sitting))
            self._usable[sitting] = bool(self.trial(sitting)) and not is_refused
        return self._usable[sitting]

    def _entries(self, *name: object) -> Iterator[Any]:
        """A shard never changes, so a list is kept under numbered keys."""
        for number in count():
            if (entry := self.shards.get(key_of(*name, number))) is None:
                return
            yield json.loads(entry)

    def _append(self, entry: object, *name: object) -> None:
        key = key_of(*name, sum(1 for _ in self._entries(*name)))
        self.shards.put(key, json.dumps(entry).encode(), at_once=True)
        self.shards.flush_if_due()
