"""The config keys of extraction. None of them changes a result."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from roleprobe.settings import Settings

WayName = Literal["tree", "prefix_cache", "padded", "alone"]


def _from_home(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError(f"there is no home folder {path.parts[0]}; give the whole path") from None


class Extraction(Settings):
    cache: Annotated[Path, AfterValidator(_from_home)] = Field(
        default=Path("cache"), description="The activation cache. Runs may share one."
    )
    way: WayName | Literal["auto"] = Field(
        default="auto",
        description="How prompts share a forward pass. A forced way is still checked.",
    )
    batch_tokens: PositiveInt | Literal["auto"] = Field(
        default="auto",
        description="Tokens in a forward pass. `auto` is 1,024 on a CPU, 4,096 on a GPU.",
    )
    generation_batch: PositiveInt = Field(
        default=32, description="Replies that are generated at once."
    )
    gpus: NonNegativeInt | Literal["auto"] = Field(
        default="auto", description="GPUs for one extraction job. 0 keeps it on the CPU."
    )
    gpu_memory_gb: PositiveInt = Field(
        default=40,
        description="The memory of one cluster GPU, from which `gpus: auto` is worked out.",
    )
    jobs: PositiveInt | Literal["auto"] = Field(
        default="auto", description="Jobs that share a dataset. `auto` is one for 5,000 questions."
    )
