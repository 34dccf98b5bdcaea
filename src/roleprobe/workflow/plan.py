"""From a config to its studies: every model on every dataset, in every variant."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from roleprobe.causal.settings import check_causal, objection
from roleprobe.errors import UserError
from roleprobe.prompts.settings import RoleSet
from roleprobe.prompts.templates import check_template
from roleprobe.settings import Settings
from roleprobe.workflow.code import extraction_code_hash
from roleprobe.workflow.config import Config, PromptedDataset, Variant, merged
from roleprobe.workflow.entries import located, plan_dataset, plan_model, with_probes
from roleprobe.workflow.passes import ExtractionPass, Setup, plan_passes
from roleprobe.workflow.study import DEFAULT_VARIANT, Study

QUESTIONS_A_JOB = 5000
S = TypeVar("S", bound=Settings)
T = TypeVar("T")


class Plan:
    def __init__(
        self, config: Config, search: Sequence[Path] = (), keep_going: bool = False
    ) -> None:
        """A relative path that is not in the working folder is looked for in `search`.

        With `keep_going`, a model or dataset that cannot be used is left out while another is
        left, and `unusable` says why.
        """
        self.config = config
        self.unusable: dict[str, str] = {}
        models = self._each("models", lambda model: plan_model(model, search))
        probes = [located(entry, search) for entry in config.probes]
        self.models = {name: with_probes(model, probes) for name, model in models.items()}
        self.datasets = self._each("datasets", lambda dataset: plan_dataset(dataset, search))
        if self.unusable and not (keep_going and self.models and self.datasets):
            raise UserError("\n".join(self.unusable.values()))
        self.studies = {
            study.path: study
            for entry in config.datasets
            if entry.name in self.datasets
            for study in self._studies_of(entry)
        }
        self.exporters = {study.exports: study for study in reversed(self.studies.values())}

    @cached_property
    def passes(self) -> dict[Path, ExtractionPass]:
        """By folder."""
        passes: dict[Path, ExtractionPass] = {}
        for parent, study in self.exporters.items():
            jobs, size = self.config.extraction.jobs, study.dataset.size
            parts = math.ceil(size / QUESTIONS_A_JOB) if jobs == "auto" else min(jobs, size)
            wanted = product(study.model.layers, self.readouts(study))
            passes |= plan_passes(parent, study.setup, study.dataset, wanted, parts)
        return passes

    def exported(self, study: Study, layer: int | None = None) -> list[str]:
        """The extraction folders that hold a layer, or else the answers."""
        if layer is not None and layer not in study.model.layers:
            raise UserError(f"Layer {layer} is not in the model's `layers`. Add it there.")
        parent = study.exports
        return next(
            [str(part) for part in found.part_folders(folder)]
            for folder, found in self.passes.items()
            if folder.parent == parent and (layer is None or found.holds((layer, study.readout)))
        )

    def all_exported(self, study: Study) -> list[str]:
        layers = (None, *study.model.layers)
        return list(dict.fromkeys(path for layer in layers for path in self.exported(study, layer)))

    def by_roles(self) -> dict[str, tuple[tuple[str, ...], list[str]]]:
        """Each list of roles with the studies that have it, by the suffix of its rules' names."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for path, study in self.studies.items():
            groups.setdefault(tuple(study.role_set.names), []).append(path)
        return {f"_{n}" * (n > 1): group for n, group in enumerate(groups.items(), 1)}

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

    def describe(self, study: Study) -> str:
        """The resolved config of one study alone, as JSON, less what cannot change its results."""
        config = Config(
            models=(study.model.settings.model_copy(update={"layers": study.model.layers}),),
            datasets=(PromptedDataset(**dict(study.dataset.settings)),),
            prompts=study.prompts,
            roles=self.config.roles,
            ladder=self.config.ladder,
            final_norm=self.config.final_norm,
            readout=study.readout,
            probe=study.probe,
            bootstrap=self.config.bootstrap,
            monitor=self.config.monitor,
            causal=self.config.causal,
        )
        inert: Any = {"extraction": True, "variants": True, "datasets": {0: {"prompts"}}}
        inert["probes"] = True
        resolved = config.model_dump(mode="json", exclude=inert)
        return json.dumps({"config": resolved, "variant": study.variant})

    def readouts(self, study: Study) -> list[str]:
        """Those of all variants that share the study's forward passes."""
        return sorted({s.readout for s in self.studies.values() if s.exports == study.exports})

    def _each(self, section: str, plan: Callable[[Any], T]) -> dict[str, T]:
        planned = {}
        for entry in getattr(self.config, section):
            try:
                planned[entry.name] = plan(entry)
            except UserError as error:
                self.unusable[f"{section}/{entry.name}"] = str(error)
        return planned

    def _studies_of(self, entry: PromptedDataset) -> Iterator[Study]:
        config, dataset = self.config, self.datasets[entry.name]
        variants = (Variant(name=DEFAULT_VARIANT), *config.variants)
        base = _overridden(config.prompts, entry.prompts)
        prompts = {variant.name: _overridden(base, variant.prompts) for variant in variants}
        readouts = {variant.name: variant.readout or config.readout for variant in variants}
        role_sets = {
            name: RoleSet.of(prompts[name], config.roles, config.ladder, readouts[name])
            for name in prompts
        }
        for variant in variants:
            name, probe = variant.name, _overridden(config.probe, variant.probe)
            for role in role_sets[name].roles:
                check_template(role)
            sharing = [other for other in prompts if prompts[other] == prompts[name]]
            # Some readouts leave the ladder out.
            most_roles = max((role_sets[other] for other in sharing), key=lambda s: len(s.roles))
            # A variant that cannot have the causal test goes without.
            steered = config.causal.questions > 0 and not objection(role_sets[name])
            for model in self.models.values():
                if config.causal.questions and name == DEFAULT_VARIANT:
                    check_causal(config.causal, role_sets[name], model.layers)
                setup = Setup(
                    checkpoint=model.checkpoint,
                    model_files=model.stamp,
                    role_set=most_roles,
                    final_norm=config.final_norm,
                    code=extraction_code_hash(),
                    served_as=(server.model or "") if (server := model.settings.server) else None,
                )
                choices = (prompts[name], role_sets[name], readouts[name], probe)
                yield Study(dataset, model, name, *choices, sharing[0], setup, steered)


def _overridden(base: S, changes: S) -> S:
    return base.model_validate(merged(base.model_dump(), changes.model_dump(exclude_unset=True)))
