"""What a step of the analysis is. Functions are named, so that a job imports only what it runs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

Place = dict[str, int]
"""A `layer`, a `fold`, both or neither."""


@dataclass(frozen=True)
class Format:
    """The module that owns a stored format, with its writer and its reader."""

    module: str
    writer: str
    reader: str

    def write(self, value: Any, *paths: Any) -> None:
        named(f"{self.module}:{self.writer}")(value, *paths)

    def read(self, *paths: Any) -> Any:
        return named(f"{self.module}:{self.reader}")(*paths)


@dataclass(frozen=True)
class Step:
    name: str
    """Also its rule's."""
    function: str
    needs: tuple[str, ...]
    """The function's arguments: what earlier steps give, and what the study is given."""
    gives: str
    files: tuple[str, ...]
    """Where that is kept. Those under `{results}` are for the user."""
    format: Format
    over: tuple[str, ...] = ()
    """It runs once for each `layer` or `fold`, and may then need those too."""
    rung: str = ""
    """It gives None for a study whose ladder lacks this role, and is then no job."""

    @property
    def is_result(self) -> bool:
        return self.files[0].startswith("{results}")

    def applies(self, ladder: Collection[str]) -> bool:
        return not self.rung or self.rung in ladder

    def places(self, layers: Sequence[int], folds: int, within: Place) -> list[Place]:
        every = {"layer": layers, "fold": range(folds)} | {k: [v] for k, v in within.items()}
        places: list[Place] = [{}]
        for name in self.over:
            places = [place | {name: value} for place in places for value in every[name]]
        return places

    def gathered(self, value: Callable[[Place], Any], places: list[Place], within: Place) -> Any:
        """What a later step gets: a list over folds, in a dict over layers unless it has one."""
        found: dict[int | None, Any] = {}
        for place in places:
            layer = None if "layer" in within else place.get("layer")
            own = value(place)
            found[layer] = [*found.get(layer, ()), own] if "fold" in place else own
        return found.get(None, found)


def named(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    return getattr(import_module(f"roleprobe.{module}"), name)
