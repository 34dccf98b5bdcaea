"""Results by content: a request's key covers everything that can change its result."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from pathlib import Path

import numpy as np

from roleprobe.atomic import write_text
from roleprobe.extraction.requests import NextToken, Read, Reading, Request, Write, Written
from roleprobe.extraction.shards import FORMAT_VERSION, KEY_BYTES, Shards
from roleprobe.hashing import digest

DESCRIPTION = "model.json"
# Raise it when a change to the code moves stored values by more than rounding does. Older entries
# are then no longer found, and `roleprobe cache prune` removes them.
NUMERICS_VERSION = 1


class Cache:
    def __init__(
        self, root: Path, identity: Mapping[str, str | None], name: str, layers: Sequence[int]
    ) -> None:
        """`identity` is all that sets the model's values apart; `name` is for people."""
        # The first release had no version in its keys.
        versioned = {**identity, **({"numerics": NUMERICS_VERSION} if NUMERICS_VERSION > 1 else {})}
        folder = root.expanduser() / digest(versioned)
        if not (folder / DESCRIPTION).exists():
            description = {"format_version": FORMAT_VERSION, "id": name, **versioned}
            write_text(folder / DESCRIPTION, json.dumps(description, indent=2))
        self.shards = Shards(folder)
        self._layers = layers

    def get(self, request: Request) -> Reading | Written | None:
        if isinstance(request, Write):
            found = self.shards.get(_write_key(request))
            return Written(**json.loads(found)) if found else None
        values = []
        for key in self._read_keys(request):
            if (value := self.shards.get(key)) is None:
                return None
            values.append(value)
        next_token = NextToken(**json.loads(values.pop())) if request.scored else None
        return Reading(np.stack([np.frombuffer(value, "<f4") for value in values]), next_token)

    def put(self, request: Request, result: Reading | Written) -> None:
        """Values that are already stored stay, so that every run sees the same ones."""
        if isinstance(request, Write):
            entries = [(_write_key(request), json.dumps(asdict(result)).encode())]
        else:
            assert isinstance(result, Reading)
            values = [state.astype("<f4").tobytes() for state in result.states]
            if request.scored and result.next_token:
                values.append(json.dumps(asdict(result.next_token)).encode())
            entries = list(zip(self._read_keys(request), values, strict=True))
        for key, value in entries:
            if self.shards.get(key) is None:
                # A reply may have taken minutes, and no kill is to lose it.
                self.shards.put(key, value, at_once=isinstance(request, Write))

    def _read_keys(self, read: Read) -> list[bytes]:
        prompt = hashlib.sha256(np.array(read.tokens, "<u4").tobytes()).hexdigest()
        keys = [_key("state", prompt, read.span, layer) for layer in self._layers]
        return [*keys, _key("next", prompt, read.scored)] if read.scored else keys


def _write_key(write: Write) -> bytes:
    return _key("write", astuple(write))


def _key(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()[:KEY_BYTES]
