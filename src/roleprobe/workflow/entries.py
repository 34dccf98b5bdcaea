"""What can be known of the config's models and datasets before any job runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.grading.graders import grader_signature
from roleprobe.models.describe import chosen_layers, folder_stamp, pinned, shape_of
from roleprobe.models.hub import COMMIT
from roleprobe.models.settings import Model
from roleprobe.probes.given import GivenProbe, open_probes, require_probes, require_width
from roleprobe.questions.builtin import BUILT_IN
from roleprobe.questions.settings import Dataset
from roleprobe.questions.sources import estimated_rows, source_signature
from roleprobe.workflow.as_read import PlannedDataset
from roleprobe.workflow.code import code_hash
from roleprobe.workflow.config import PromptedDataset
from roleprobe.workflow.resources import USUAL_SHAPE
from roleprobe.workflow.study import PlannedModel


def plan_dataset(entry: PromptedDataset, search: Sequence[Path]) -> PlannedDataset:
    keys = entry.model_dump(exclude={"prompts"}, exclude_unset=True)
    for section in (keys, keys.get("examples")):
        if isinstance(section, dict) and section.get("source") not in (None, *BUILT_IN):
            section["source"] = _found(section["source"], search)
    place, _, function = (entry.grader or "").rpartition(":")
    if place.endswith(".py"):
        keys["grader"] = f"{_found(place, search)}:{function}"
    dataset = Dataset(**keys)
    signature = digest(
        dataset.model_dump_json(), source_signature(dataset), code_hash("questions.selection")
    )
    size = estimated_rows(dataset) if dataset.questions == "all" else dataset.questions
    return PlannedDataset(dataset, signature, max(size, 1), grader_signature(dataset.grader))


def plan_model(model: Model, search: Sequence[Path]) -> PlannedModel:
    paths = {
        key: _found(name, search) for key in ("id", "adapter") if (name := getattr(model, key))
    }
    model = pinned(model.model_copy(update=paths))
    try:
        shape = shape_of(model)
        depth = shape.depth
    except UserError:
        # A dry run needs no more than this, and a real one fails at the download.
        if isinstance(model.layers, str) or not COMMIT.fullmatch(model.revision or ""):
            raise
        shape, depth = USUAL_SHAPE, max(model.layers, default=1)
    return PlannedModel(model, shape, chosen_layers(model, depth), folder_stamp(model))


def with_probes(model: PlannedModel, entries: Sequence[GivenProbe]) -> PlannedModel:
    """Refuses one that could not be applied to the model's states."""
    name = model.settings.name
    if not (own := tuple(entry for entry in entries if entry.model in (None, name))):
        return model
    require_probes(probes := open_probes(own), model.layers)
    for entry in own if model.shape is not USUAL_SHAPE else ():
        require_width(entry.name, probes[entry.name], model.shape.width, name)
    return replace(model, probes=own)


def located(entry: GivenProbe, search: Sequence[Path]) -> GivenProbe:
    return entry.model_copy(update={"file": _found(str(Path(entry.file).expanduser()), search)})


def _found(name: str, search: Sequence[Path]) -> str:
    if Path(name).exists():
        return name
    return next((str((base / name).resolve()) for base in search if (base / name).exists()), name)
