"""The whole config: its schema, and errors that name the key and the cure."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, get_args

import yaml
from pydantic import AfterValidator, Field, ValidationError

from roleprobe.causal.settings import Causal
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.extraction.readouts import READOUTS
from roleprobe.models.settings import Model
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.given import GivenProbe
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import Prompts, Role
from roleprobe.questions.settings import Dataset
from roleprobe.settings import Name, Settings
from roleprobe.statistics.settings import Bootstrap
from roleprobe.workflow.unique_keys import refuse_repeated_keys

DEFAULT_CONFIG = Path("config/config.yaml")
# Names that a result folder, or a table, already uses for something else.
TAKEN = {
    "datasets": ("published", "comparison", "index.html"),
    "models": (),
    "probes": (),
    "variants": ("default",),
    "roles": ("generator", "verifier", "self_verifier", "both"),
}


def _known_readout(name: str) -> str:
    if name not in READOUTS:
        raise ValueError(f"use one of {list(READOUTS)}")
    return name


Readout = Annotated[str, AfterValidator(_known_readout)]


class Variant(Settings):
    """Another study of the same models and questions. What it leaves unset is the main one's."""

    name: Name = Field(description="Its folder under `variants/`.")
    prompts: Prompts = Prompts()
    readout: Readout | None = Field(default=None, description="Overrides `readout`.")
    probe: Probing = Probing()


class PromptedDataset(Dataset):
    """A dataset. Its `prompts` override the config's, and a variant's override both."""

    prompts: Prompts = Prompts()


class Config(Settings):
    models: tuple[Model, ...] = Field(min_length=1)
    datasets: tuple[PromptedDataset, ...] = Field(min_length=1)
    prompts: Prompts = Prompts()
    roles: tuple[Role, ...] = ()
    ladder: bool = Field(
        default=True, description="Add the roles between the verifier and the generator."
    )
    readout: Readout = Field(
        default="before_answer",
        description="`before_answer`, `answer_token`, `answer_mean` or `reasoning_end`.",
    )
    final_norm: bool = Field(
        default=False,
        description="Read the last layer after the final norm, as `hidden_states` does.",
    )
    probe: Probing = Probing()
    probes: tuple[GivenProbe, ...] = ()
    bootstrap: Bootstrap = Bootstrap()
    variants: tuple[Variant, ...] = ()
    monitor: Monitoring = Monitoring()
    causal: Causal = Causal()
    extraction: Extraction = Extraction()


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        found = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"The config {path} cannot be read: {error}") from None
    if not isinstance(found, dict):
        raise UserError(f"{path} holds no keys. `roleprobe init` writes a config to start from.")
    return found


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """As Snakemake merges configs: mappings key by key, and anything else replaced."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result


def load_config(given: Mapping[str, Any], files: list[Path]) -> Config:
    """A config with models and datasets stands alone. Any other amends the default one."""
    if not {"models", "datasets"} <= set(given):
        default = DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else workflow_root() / DEFAULT_CONFIG
        given, files = merged(read_yaml(default), given), [default, *files]
    for path in files:
        refuse_repeated_keys(path)
    place = f"The config ({', '.join(map(str, files))})" if files else "The config"
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        raise UserError(f"{place} is not valid:\n{_problems(error)}") from None
    for section, taken in TAKEN.items():
        seen = list(taken)
        for entry in getattr(config, section):
            if entry.name.casefold() in seen:
                raise UserError(
                    f"{place}: in `{section}` the name {entry.name!r} is taken. Rename it."
                )
            seen.append(entry.name.casefold())
    names = [model.name for model in config.models]
    for probe in config.probes:
        if probe.model not in (None, *names):
            raise UserError(
                f"{place}: the probe {probe.name} is for {probe.model!r}. Use one of {names}."
            )
    return config


def load_config_files(files: list[Path]) -> Config:
    return load_config(reduce(merged, map(read_yaml, files), {}), files)


def section_of(annotation: Any) -> type[Settings] | None:
    """The settings class behind a key that holds a section, or a list of them."""
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and issubclass(kind, Settings):
            return kind
    return None


def _problems(error: ValidationError) -> str:
    problems: dict[str, list[str]] = {}
    for problem in error.errors():
        key, message = "", problem["msg"].removeprefix("Value error, ")
        section: type[Settings] | None = Config
        for part in problem["loc"]:
            if section is None:
                break
            key += f"[{part}]" if isinstance(part, int) else f".{part}"
            if part in section.model_fields:
                section = section_of(section.model_fields[str(part)].annotation)
        if problem["type"] == "extra_forbidden" and section:
            known = list(section.model_fields)
            close = get_close_matches(str(problem["loc"][-1]), known, 1)
            cure = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
            message = f"unknown key. {cure}"
        elif problem["type"] == "too_short" and len(error.errors()) > 1:
            continue
        elif problem["type"] == "string_pattern_mismatch" and key.endswith(".name"):
            message = "becomes a folder's name. Use a to z, digits, and `_.-` after the start."
        elif problem["type"] == "missing":
            message = "is required. Add it."
        else:
            message = (
                f"{message.replace('a valid tuple', 'a list')} (found {problem['input']!r:.60})"
            )
        problems.setdefault(key.lstrip("."), []).append(message)
    return "\n".join(f"  {key}: {'; or '.join(found)}" for key, found in problems.items())
