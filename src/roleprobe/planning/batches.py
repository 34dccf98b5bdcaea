"""Batches of layers and readouts, so that adding one leaves the others' files alone.

A batch is what one pass over the questions exports. Those on disk stay in use, and whatever they
lack makes up one more.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Site = tuple[int, str]
"""A layer and a readout."""


@dataclass(frozen=True)
class Batch:
    number: int
    layers: tuple[int, ...]
    readouts: tuple[str, ...]
    parts: int
    """The jobs among which the questions are split."""

    @property
    def name(self) -> str:
        # A bit for each layer keeps the name short however many there are.
        mask = sum(1 << layer for layer in self.layers)
        return f"{self.number}.{mask:x}.{'+'.join(self.readouts)}.{self.parts}"

    @classmethod
    def named(cls, name: str) -> "Batch":
        number, digits, readouts, parts = name.split(".")
        mask = int(digits, 16)
        layers = tuple(layer for layer in range(mask.bit_length()) if mask >> layer & 1)
        return cls(int(number), layers, tuple(readouts.split("+")), int(parts))

    def folders(self, parent: Path) -> list[Path]:
        return [parent / self.name / f"part{part}" for part in range(1, self.parts + 1)]

    def holds(self, site: Site) -> bool:
        return site[0] in self.layers and site[1] in self.readouts


def plan_batches(folder: Path, wanted: Iterable[Site], parts: int) -> list[Batch]:
    on_disk = [Batch.named(path.name) for path in folder.glob("[0-9]*.*.*.*")]
    batches = [batch for batch in on_disk if all(map(Path.is_dir, batch.folders(folder)))]
    batches.sort(key=lambda batch: (batch.number, batch.name))
    if missing := [site for site in wanted if not any(batch.holds(site) for batch in batches)]:
        layers = tuple(sorted({layer for layer, _ in missing}))
        readouts = tuple(sorted({readout for _, readout in missing}))
        batches.append(Batch(batches[-1].number + 1 if batches else 1, layers, readouts, parts))
    return batches
