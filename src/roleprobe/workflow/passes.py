"""Extraction passes, so that adding a layer or a readout leaves the others' files alone.

A pass goes over all questions once, and exports some layers and readouts of all roles. Finished
passes stay in use, and whatever they lack makes up one more.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from roleprobe.files.hashing import digest
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import RoleSet
from roleprobe.settings import Settings

MANIFEST, QUESTIONS, MODEL = "pass.json", "questions.parquet", "model.json"
REPLIES = "replies.json"
Site = tuple[int, str]
"""A layer and a readout."""


class Dataset(Protocol):
    """A `PlannedDataset`. Imported, it would tie every job of a pass to the readers' code."""

    @property
    def signature(self) -> str: ...

    @property
    def hash_as_read(self) -> str: ...


class Setup(Settings):
    """Everything but the questions that can change an activation or an answer."""

    checkpoint: Checkpoint
    model_files: str
    role_set: RoleSet
    final_norm: bool
    code: str
    served_as: str | None = None
    """Where a server writes the replies: `server.model`, or empty."""

    @property
    def hash(self) -> str:
        return digest(self.model_dump_json())


class ExtractionPass(Settings):
    number: int
    layers: tuple[int, ...]
    readouts: tuple[str, ...]
    parts: int
    """The jobs among which the questions are split."""
    setup: Setup
    questions: str = ""
    """The hash of the questions as read. Empty until they have been."""

    @property
    def fingerprint(self) -> str:
        return digest(self.setup.hash, self.questions)

    def part_folders(self, folder: Path) -> list[Path]:
        return [folder / f"part{part}" for part in range(1, self.parts + 1)]

    def holds(self, site: Site) -> bool:
        return site[0] in self.layers and site[1] in self.readouts


def read_pass(folder: Path) -> ExtractionPass | None:
    with suppress(OSError, ValueError):
        return ExtractionPass.model_validate_json((folder / MANIFEST).read_bytes())
    return None


def plan_passes(
    parent: Path, setup: Setup, dataset: Dataset, wanted: Iterable[Site], parts: int
) -> dict[Path, ExtractionPass]:
    """By folder, the oldest first."""
    finished = [
        (folder, found)
        for folder in sorted(parent.glob("pass*"))
        if (found := read_pass(folder))
        and found.setup == setup
        and all(map(Path.is_dir, found.part_folders(folder)))
        and found.questions == dataset.hash_as_read
    ]
    passes = dict(sorted(finished, key=lambda entry: entry[1].number))
    if missing := [site for site in wanted if not any(p.holds(site) for p in passes.values())]:
        added = ExtractionPass(
            number=max((p.number for p in passes.values()), default=0) + 1,
            layers=tuple(sorted({layer for layer, _ in missing})),
            readouts=tuple(sorted({readout for _, readout in missing})),
            parts=parts,
            setup=setup,
        )
        # A run that was cut short finds the same folder again, and no other plan does.
        key = digest(str(parent), added.model_dump_json(), dataset.signature)
        passes[parent / f"pass{added.number}-{key}"] = added
    return passes
