"""From a config to its studies: every model on every dataset, in every variant."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from roleprobe.errors import UserError
from roleprobe.models.describe import chosen_layers, folder_stamp, pinned, shape_of
from roleprobe.models.hub import COMMIT
from roleprobe.models.settings import Model
from roleprobe.planning.batches import Batch, plan_batches
from roleprobe.planning.config import Config, Variant, merged
from roleprobe.planning.resources import USUAL_SHAPE
from roleprobe.planning.study import DEFAULT_VARIANT, PlannedDataset, PlannedModel, Study
from roleprobe.prompts.settings import Prompts, RoleSet
from roleprobe.prompts.templates import check_template
from roleprobe.questions.builtin import BUILT_IN
from roleprobe.questions.settings import Dataset
from roleprobe.questions.sources import estimated_rows, source_signature
from roleprobe.settings import Settings

QUESTIONS_A_JOB = 5000
S = TypeVar("S", bound=Settings)


class Plan:
    def __init__(self, config: Config, search: Sequence[Path] = ()) -> None:
        """A relative path that is not in the working folder is looked for in `search`."""
        self.config = config
        self.models = {model.name: _plan_model(model, search) for model in config.models}
        self.datasets = {data.name: _plan_dataset(data, search) for data in config.datasets}
        self.studies: dict[str, Study] = {}
        first_with: dict[RoleSet, str] = {}
        for variant in (Variant(name=DEFAULT_VARIANT), *config.variants):
            prompts: Prompts = _overridden(config.prompts, variant.prompts)
            role_set = RoleSet.of(prompts, config.roles)
            for role in role_set.roles:
                check_template(role)
            choices = (variant.readout or config.readout, _overridden(config.probe, variant.probe))
            prompting = first_with.setdefault(role_set, variant.name)
            for dataset in self.datasets.values():
                for model in self.models.values():
                    study = Study(dataset, model, variant.name, role_set, *choices, prompting)
                    self.studies[study.path] = study
        self._batches = {
            study.exports: self._plan_batches(study) for study in self.studies.values()
        }

    def exported(self, study: Study, layer: int | None = None) -> list[str]:
        """The extraction folders that hold a layer, or else the answers."""
        batches = self._batches[study.exports]
        if layer is not None:
            if layer not in study.model.layers:
                raise UserError(f"Layer {layer} is not in the model's `layers`. Add it there.")
            batches = [batch for batch in batches if batch.holds((layer, study.readout))]
        return [str(folder) for folder in batches[0].folders(study.exports)]

    def all_exported(self, study: Study) -> list[str]:
        layers = (None, *study.model.layers)
        return list(dict.fromkeys(path for layer in layers for path in self.exported(study, layer)))

    def on_dataset(self, study: Study, dataset: str) -> Study:
        return self.studies[replace(study, dataset=self.datasets[dataset]).path]

    def crossings(self) -> list[dict[str, str]]:
        """Each study's probes, applied to every other dataset."""
        return [
            {
                "scores": f"work/studies/{study.path}/across/{other}.parquet",
                "test_rows": f"work/studies/{self.on_dataset(study, other).path}/rows.parquet",
                "train_dataset": study.dataset.settings.name,
                "test_dataset": other,
                "model": study.model.settings.name,
                "variant": study.variant,
            }
            for study in self.studies.values()
            for other in self.datasets
            if other != study.dataset.settings.name
        ]

    def exporter(self, folder: Path) -> Study:
        for study in self.studies.values():
            if study.exports == folder:
                return study
        raise UserError("The config, questions, model or code changed during the run. Run again.")

    def describe(self, study: Study) -> str:
        """The resolved config of one study alone, as JSON, less what cannot change its results."""
        generator, verifier, _, *extra = study.role_set.roles
        prompts = {
            role.name: role.model_dump(exclude={"name", "like"}) for role in (generator, verifier)
        }
        return Config(
            models=(study.model.settings.model_copy(update={"layers": study.model.layers}),),
            datasets=(study.dataset.settings,),
            prompts=Prompts.model_validate({"system": study.role_set.system, **prompts}),
            roles=tuple(extra),
            readout=study.readout,
            probe=study.probe,
            bootstrap=self.config.bootstrap,
            monitor=self.config.monitor,
        ).model_dump_json(exclude={"extraction", "variants"})

    def readouts(self, study: Study) -> list[str]:
        """Those of all variants that share the study's forward passes."""
        return sorted({s.readout for s in self.studies.values() if s.exports == study.exports})

    def _plan_batches(self, study: Study) -> list[Batch]:
        readouts = self.readouts(study)
        jobs, size = self.config.extraction.jobs, study.dataset.size
        parts = math.ceil(size / QUESTIONS_A_JOB) if jobs == "auto" else min(jobs, size)
        wanted = [(layer, readout) for layer in study.model.layers for readout in readouts]
        return plan_batches(study.exports, wanted, parts)


def _overridden(base: S, changes: S) -> S:
    return base.model_validate(merged(base.model_dump(), changes.model_dump(exclude_unset=True)))


def _found(name: str, search: Sequence[Path]) -> str:
    if Path(name).exists():
        return name
    return next((str((base / name).resolve()) for base in search if (base / name).exists()), name)


def _plan_dataset(dataset: Dataset, search: Sequence[Path]) -> PlannedDataset:
    if dataset.source not in BUILT_IN:
        dataset = dataset.model_copy(update={"source": _found(dataset.source, search)})
    signature = source_signature(dataset)
    size = estimated_rows(dataset) if dataset.questions == "all" else dataset.questions
    return PlannedDataset(dataset, signature, max(size, 1))


def _plan_model(model: Model, search: Sequence[Path]) -> PlannedModel:
    paths = {
        key: _found(name, search) for key in ("id", "adapter") if (name := getattr(model, key))
    }
    model = pinned(model.model_copy(update=paths))
    try:
        shape = shape_of(model)
        depth = shape.depth
    except UserError:
        # A dry run needs no more than this, and a real one fails at the download.
        if model.layers == "auto" or not COMMIT.fullmatch(model.revision or ""):
            raise
        shape, depth = USUAL_SHAPE, max(model.layers, default=1)
    return PlannedModel(model, shape, chosen_layers(model, depth), folder_stamp(model))
