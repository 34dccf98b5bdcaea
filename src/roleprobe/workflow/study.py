"""One study: a model, a dataset and a variant, and where its files lie."""

from dataclasses import dataclass
from pathlib import Path

from roleprobe.models.describe import Shape
from roleprobe.models.settings import Checkpoint, Model
from roleprobe.probes.given import GivenProbe
from roleprobe.probes.pairs import ladder_roles
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.workflow.as_read import PlannedDataset
from roleprobe.workflow.passes import Setup
from roleprobe.workflow.resources import Needs

DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class PlannedModel:
    settings: Model
    shape: Shape
    layers: tuple[int, ...]
    stamp: str
    probes: tuple[GivenProbe, ...] = ()
    """The user's own, to audit."""

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(**self.settings.model_dump(exclude={"name", "layers"}))


@dataclass(frozen=True)
class Study:
    dataset: PlannedDataset
    model: PlannedModel
    variant: str
    prompts: Prompts
    role_set: RoleSet
    readout: str
    probe: Probing
    prompting: str
    """The first variant with these prompts. Variants that share it share their forward passes."""
    setup: Setup
    """That of those passes, which may run more roles than this study has."""
    has_causal_test: bool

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

    @property
    def exports(self) -> Path:
        names = (self.dataset.settings.name, self.model.settings.name, self.prompting)
        return Path("work/extracted", *names)

    @property
    def kept_prefills(self) -> Path:
        return Path("work/prefills", self.dataset.settings.name, self.model.settings.name)

    @property
    def ladder(self) -> list[str]:
        return ladder_roles(self.role_set.names, dict(self.role_set.left_out))

    @property
    def needs(self) -> Needs:
        return Needs(self.model.settings, self.model.shape, self.setup.role_set, self.dataset.size)
