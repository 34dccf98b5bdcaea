"""Hashes that stay the same across runs, machines and Python versions."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """16 hex digits that identify JSON-like values."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def draw(*parts: object) -> int:
    """A pseudo-random 64-bit number that depends on `parts` alone."""
    return int(digest(*parts), 16)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
