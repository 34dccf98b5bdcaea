"""The user's own probes: their entries in the config, and whether a study can take them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeInt

from roleprobe.errors import UserError
from roleprobe.settings import NAME_PATTERN, Name, Settings

if TYPE_CHECKING:
    from roleprobe.probes.probe import Probe


class GivenProbe(Settings):
    """A probe of your own, to audit."""

    name: Name = Field(description="Its name in `tables/audit.csv` and in the report.")
    file: str = Field(description="Its weights: a `.safetensors` or `.npy` file.")
    layer: NonNegativeInt | None = Field(
        default=None, description="The layer that it reads. A file of `Probe.save` has its own."
    )
    model: Name | None = Field(
        default=None, description="The `name` of the model that it is for. Unset: every model."
    )


def open_probes(entries: Iterable[GivenProbe]) -> "dict[str, Probe]":
    # Reading a config should not wait for NumPy.
    from roleprobe.probes.probe import Probe

    return {entry.name: Probe.open(entry.file, entry.layer) for entry in entries}


def require_probes(probes: Any, layers: Sequence[int]) -> None:
    from roleprobe.probes.probe import Probe

    if not isinstance(probes, Mapping) or not all(isinstance(p, Probe) for p in probes.values()):
        raise UserError('Give `probes` by name, as {"mine": roleprobe.Probe(weights, layer=16)}.')
    for name, probe in probes.items():
        if not (isinstance(name, str) and re.fullmatch(NAME_PATTERN, name)):
            raise UserError(
                f"Rename the probe {name!r}: use a to z, digits, and `_.-` after the start."
            )
        if probe.layer is None:
            raise UserError(f"The probe {name} has no `layer`. Give the one that it was fitted on.")
        if probe.layer not in layers:
            raise UserError(
                f"The probe {name} reads layer {probe.layer}, and the study has the layers "
                f"{list(layers)}. Add it to the model's `layers`. Layer k is the output of block "
                "k, counted from 1: `hidden_states[k]`, and k - 1 in TransformerLens, repeng and "
                "lmprobe."
            )


def require_width(name: str, probe: "Probe", width: int, model: str = "this model") -> None:
    if probe.width != width:
        raise UserError(
            f"The probe {name} reads states of {probe.width} numbers, and those of {model} have "
            f"{width}. Audit it on the model that it was fitted on (in a config, set its `model`). "
            "If it follows a PCA, give `roleprobe.Probe` the whole pipeline."
        )
