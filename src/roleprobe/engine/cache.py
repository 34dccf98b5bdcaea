"""Results by content: a request's key covers everything that can change its result."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from roleprobe.engine.requests import NextToken, Read, Reading, Request, Write, Written
from roleprobe.engine.shards import FORMAT_VERSION, KEY_BYTES, Shards
from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import digest

DESCRIPTION = "model.json"
# Raise it when a change to the code moves stored values by more than rounding does. Older entries
# are then no longer found, and `roleprobe cache prune` removes them.
NUMERICS_VERSION = 1
READINGS_KEPT = 1024
BYTES_KEPT = 128 * 2**20


class Cache:
    def __init__(
        self, root: Path, identity: Mapping[str, str | None], name: str, layers: Sequence[int]
    ) -> None:
        """`identity` is all that sets the model's values apart; `name` is for people."""
        # The first release had no version in its keys.
        versioned = {**identity, **({"numerics": NUMERICS_VERSION} if NUMERICS_VERSION > 1 else {})}
        folder = root.expanduser() / digest(versioned)
        if not read_description(folder):
            description = {"format_version": FORMAT_VERSION, "id": name, **versioned}
            # It is only for people, and a cache that cannot be written may still hold everything.
            with suppress(OSError):
                write_text(folder / DESCRIPTION, json.dumps(description, indent=2))
        self.shards = Shards(folder)
        self._layers = layers
        self._latest: OrderedDict[Read, Reading] = OrderedDict()

    def get(self, request: Request) -> Reading | Written | None:
        if isinstance(request, Write):
            found = self.shards.get(_write_key(request))
            return Written(**json.loads(found)) if found else None
        if reading := self._latest.get(request):
            return reading
        values = self.shards.get_all(self._read_keys(request))
        return self._remembered(request, values) if values else None

    def put(self, request: Request, result: Reading | Written) -> None:
        if isinstance(request, Write):
            # A reply may have taken minutes, and no kill is to lose it.
            self._stored(_write_key(request), json.dumps(vars(result)).encode(), at_once=True)
            return
        assert isinstance(result, Reading)
        values = [state.tobytes() for state in result.states.astype("<f4", copy=False)]
        if request.scored and result.next_token:
            values.append(json.dumps(vars(result.next_token)).encode())
        entries = zip(self._read_keys(request), values, strict=True)
        self._remembered(request, [self._stored(key, value) for key, value in entries])

    def _stored(self, key: bytes, value: bytes, at_once: bool = False) -> bytes:
        """A value that is already stored stays, so that every run sees the same one."""
        if (earlier := self.shards.get(key)) is not None:
            return earlier
        self.shards.put(key, value, at_once)
        return value

    def _remembered(self, read: Read, values: list[bytes]) -> Reading:
        """Its states are soon asked for again as a readout, often by several roles."""
        next_token = NextToken(**json.loads(values.pop())) if read.scored else None
        states = np.frombuffer(bytearray().join(values), "<f4").reshape(len(values), -1)
        self._latest[Read(read.tokens, read.span)] = Reading(states, None)
        self._latest[read] = reading = Reading(states, next_token)
        while len(self._latest) > min(READINGS_KEPT, BYTES_KEPT // states.nbytes):
            self._latest.popitem(last=False)
        return reading

    def _read_keys(self, read: Read) -> Iterator[bytes]:
        """One by one, since the first that is missing ends a search."""
        prompt = hashlib.sha256(np.array(read.tokens, "<u4").tobytes()).hexdigest()
        # What `key_of` gives, without encoding the same JSON for every layer.
        start = json.dumps(["state", prompt, read.span])[:-1]
        for layer in self._layers:
            yield _hashed(f"{start}, {layer}]")
        if read.scored:
            yield key_of("next", prompt, read.scored)


def read_description(folder: Path) -> dict[str, str] | None:
    """None where it is missing or damaged."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = json.loads((folder / DESCRIPTION).read_bytes())
        return {key: str(found[key]) for key in ("id", "weights", "dtype")}
    return None


def _write_key(write: Write) -> bytes:
    return key_of("write", write.key_parts)


def key_of(*parts: object) -> bytes:
    return _hashed(json.dumps(parts))


def _hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:KEY_BYTES]
