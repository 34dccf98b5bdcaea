"""One study: a model, a dataset and a variant, and where its files lie."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from roleprobe.hashing import digest
from roleprobe.models.describe import Shape
from roleprobe.models.settings import Checkpoint, Model
from roleprobe.planning.code import code_hash
from roleprobe.planning.resources import Needs
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import RoleSet
from roleprobe.questions.settings import Dataset

DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class PlannedModel:
    settings: Model
    shape: Shape
    layers: tuple[int, ...]
    stamp: str

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(**self.settings.model_dump(exclude={"name", "layers"}))


@dataclass(frozen=True)
class PlannedDataset:
    settings: Dataset
    signature: str
    size: int
    """Roughly, where all questions are used."""


@dataclass(frozen=True)
class Study:
    dataset: PlannedDataset
    model: PlannedModel
    variant: str
    role_set: RoleSet
    readout: str
    probe: Probing
    prompting: str
    """The first variant with these prompts. Variants that share it share their forward passes."""

    @property
    def path(self) -> str:
        path = f"{self.dataset.settings.name}/{self.model.settings.name}"
        return path if self.variant == DEFAULT_VARIANT else f"{path}/variants/{self.variant}"

    @property
    def title(self) -> str:
        title = f"{self.model.settings.name} on {self.dataset.settings.name}"
        return title if self.variant == DEFAULT_VARIANT else f"{title}, {self.variant}"

    @property
    def entry(self) -> dict[str, object]:
        """How the comparison tables name it."""
        return {
            "folder": f"results/{self.path}",
            "dataset": self.dataset.settings.name,
            "model": self.model.settings.name,
            "variant": self.variant,
            "readout": self.readout,
            "probe": self.probe.kind,
            "depth": self.model.shape.depth,
        }

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that can change the answers or activations."""
        return digest(
            [part.model_dump_json() for part in (self.dataset.settings, self.model.checkpoint)],
            [self.role_set.model_dump_json(), self.dataset.signature, self.model.stamp],
            [code_hash("questions.jobs"), code_hash("extraction.jobs")],
        )

    @property
    def exports(self) -> Path:
        names = (self.dataset.settings.name, self.model.settings.name, self.prompting)
        return Path("work/extracted", *names, self.fingerprint)

    @property
    def needs(self) -> Needs:
        return Needs(self.model.settings, self.model.shape, self.role_set, self.dataset.size)
