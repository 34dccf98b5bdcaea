"""Results by content: a request's key covers everything that can change its result."""

import hashlib
import json
from array import array
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roleprobe.engine.requests import NextToken, Read, Reading, Request, Write, Written, widened
from roleprobe.engine.shards import FORMAT_VERSION, KEY_BYTES, Shards
from roleprobe.files.atomic import write_text
from roleprobe.files.hashing import digest

DESCRIPTION = "model.json"
# Raise it when a change to the code moves stored values by more than rounding does. Older entries
# are then no longer found, and `roleprobe cache prune` removes them.
NUMERICS_VERSION = 1
READINGS_KEPT = 1024
BYTES_KEPT = 128 * 2**20


class Entry(NamedTuple):
    """Some layers' states of one reading. A later run may add an entry with other layers."""

    layers: tuple[int, ...]
    stored: np.ndarray

    def packed(self) -> bytes:
        """A line of JSON, then the values."""
        values = np.ascontiguousarray(self.stored).data
        return b"".join([_first_line(self.stored.dtype.str, self.layers), values])

    @staticmethod
    def unpacked(value: bytes) -> "Entry":
        start = value.index(b"\n") + 1
        kind, layers = _described(value[:start])
        return Entry(layers, np.frombuffer(value, kind, offset=start).reshape(len(layers), -1))


class Keys(NamedTuple):
    prompt: str
    states: bytes
    next_token: bytes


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
        self._layers = tuple(layers)
        self._latest: OrderedDict[Read, Reading] = OrderedDict()

    def get(self, request: Request) -> Reading | Written | None:
        if isinstance(request, Write):
            found = self.shards.get(_write_key(request))
            return Written(**json.loads(found)) if found else None
        if reading := self._latest.get(request):
            return reading
        keys, next_token = _keys(request), None
        if request.scored:
            if not (odds := self.shards.get(keys.next_token)):
                return None
            next_token = NextToken(**json.loads(odds))
        stored = self._assembled(self._entries(keys, request.span))
        return None if stored is None else self._remembered(request, stored, next_token)

    def put(self, request: Request, result: Reading | Written) -> None:
        if isinstance(request, Write):
            # A reply may have taken minutes, and no kill is to lose it.
            self._stored(_write_key(request), json.dumps(vars(result)).encode(), at_once=True)
            return
        assert isinstance(result, Reading)
        keys, next_token = _keys(request), result.next_token
        entries = self._entries(keys, request.span)
        held = {layer for entry in entries for layer in entry.layers}
        if new := [index for index, layer in enumerate(self._layers) if layer not in held]:
            layers = tuple(self._layers[index] for index in new)
            value = Entry(layers, result.stored[new] if held else result.stored).packed()
            self.shards.put(keys.states, value)
            # Not the pass's own array, which may lie in memory that a card has pinned.
            entries.append(Entry.unpacked(value))
        if request.scored and next_token:
            odds = json.dumps(vars(next_token)).encode()
            if (first := self._stored(keys.next_token, odds)) is not odds:
                next_token = NextToken(**json.loads(first))
        stored = self._assembled(entries)
        assert stored is not None
        self._remembered(request, stored, next_token if request.scored else None)

    def _stored(self, key: bytes, value: bytes, at_once: bool = False) -> bytes:
        """A value that is already stored stays, so that every run sees the same one."""
        if (earlier := self.shards.get(key)) is not None:
            return earlier
        self.shards.put(key, value, at_once)
        return value

    def _remembered(self, read: Read, stored: np.ndarray, next_token: NextToken | None) -> Reading:
        """Its states are soon asked for again as a readout, often by several roles."""
        if read.scored:
            self._latest[Read(read.tokens, read.span)] = Reading(stored, None)
        self._latest[read] = reading = Reading(stored, next_token)
        while len(self._latest) > min(READINGS_KEPT, BYTES_KEPT // stored.nbytes):
            self._latest.popitem(last=False)
        return reading

    def _entries(self, keys: Keys, span: int) -> list[Entry]:
        entries = []
        # The first format had a key for each layer, and only float32.
        for layer in self._layers if 1 in self.shards.versions else ():
            if value := self.shards.get(key_of("state", keys.prompt, span, layer)):
                entries.append(Entry((layer,), np.frombuffer(value, "<f4")[None]))
        return [*entries, *map(Entry.unpacked, self.shards.every(keys.states))]

    def _assembled(self, entries: list[Entry]) -> np.ndarray | None:
        """None if a layer is missing."""
        if entries and entries[0].layers == self._layers:
            return entries[0].stored
        states: dict[int, np.ndarray] = {}
        for layers, stored in reversed(entries):
            states.update(zip(layers, widened(stored), strict=True))
        if states.keys() >= set(self._layers):
            return np.stack([states[layer] for layer in self._layers])
        return None


def read_description(folder: Path) -> dict[str, str] | None:
    """None where it is missing or damaged."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        found = json.loads((folder / DESCRIPTION).read_bytes())
        return {key: str(found[key]) for key in ("id", "weights", "dtype")}
    return None


@cache
def _first_line(kind: str, layers: tuple[int, ...]) -> bytes:
    """Padded, so that the values are aligned."""
    line = json.dumps({"type": kind, "layers": [int(layer) for layer in layers]}).encode()
    return line + b" " * (7 - len(line) % 8) + b"\n"


@cache
def _described(line: bytes) -> tuple[str, tuple[int, ...]]:
    description = json.loads(line)
    return description["type"], tuple(description["layers"])


@lru_cache(READINGS_KEPT)
def _keys(read: Read) -> Keys:
    """A reading is looked for several times before it is stored."""
    prompt = hashlib.sha256(array("I", read.tokens)).hexdigest()
    # What `key_of` gives, without the cost of encoding JSON.
    scored = f'["next", "{prompt}", [{", ".join(map(str, read.scored))}]]'
    return Keys(prompt, _hashed(f"states {prompt} {read.span}"), _hashed(scored))


def _write_key(write: Write) -> bytes:
    return key_of("write", write.key_parts)


def key_of(*parts: object) -> bytes:
    return _hashed(json.dumps(parts))


def _hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:KEY_BYTES]
