"""Results by content: a request's key covers everything that can change its result."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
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
READINGS_KEPT = 256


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
        self._latest: dict[Read, Reading] = {}

    def get(self, request: Request) -> Reading | Written | None:
        if isinstance(request, Write):
            found = self.shards.get(_write_key(request))
            return Written(**json.loads(found)) if found else None
        if request in self._latest:
            return self._latest[request]
        values = []
        for key in self._read_keys(request):
            if (value := self.shards.get(key)) is None:
                return None
            values.append(value)
        next_token = NextToken(**json.loads(values.pop())) if request.scored else None
        states = np.stack([np.frombuffer(value, "<f4") for value in values])
        if len(self._latest) >= READINGS_KEPT:
            self._latest.clear()
        # A prompt's states are asked for again as a readout, often by several roles.
        self._latest[Read(request.tokens, request.span)] = Reading(states, None)
        return Reading(states, next_token)

    def put(self, request: Request, result: Reading | Written) -> None:
        """Values that are already stored stay, so that every run sees the same ones."""
        if isinstance(request, Write):
            entries = [(_write_key(request), json.dumps(asdict(result)).encode())]
        else:
            assert isinstance(result, Reading)
            values = [state.astype("<f4").tobytes() for state in result.states]
            if request.scored and result.next_token:
                values.append(json.dumps(vars(result.next_token)).encode())
            entries = list(zip(self._read_keys(request), values, strict=True))
        for key, value in entries:
            if self.shards.get(key) is None:
                # A reply may have taken minutes, and no kill is to lose it.
                self.shards.put(key, value, at_once=isinstance(request, Write))

    def _read_keys(self, read: Read) -> Iterator[bytes]:
        """One by one, since the first that is missing ends a search."""
        prompt = hashlib.sha256(np.array(read.tokens, "<u4").tobytes()).hexdigest()
        for layer in self._layers:
            yield key_of("state", prompt, read.span, layer)
        if read.scored:
            yield key_of("next", prompt, read.scored)


def _write_key(write: Write) -> bytes:
    return key_of("write", astuple(write))


def key_of(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()[:KEY_BYTES]
