"""Who writes replies. A provider is one module here, with a class that is a `Writer`."""

from collections.abc import Callable, Sequence
from typing import Protocol

from roleprobe.engine.requests import Write, Written

Finished = Callable[[Write, Written], None]


class Writer(Protocol):
    @property
    def capacity(self) -> int:
        """How many replies it likes to have under way."""

    def write(self, writes: Sequence[Write], finished: Finished) -> None:
        """Start those that are not under way, and return once some have ended.

        Each is handed to `finished` as it ends, so that a later failure loses none.
        """
