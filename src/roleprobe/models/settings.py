"""The config keys of a model."""

from typing import Literal

from pydantic import Field, PositiveInt

from roleprobe.settings import Name, Settings


class Checkpoint(Settings):
    """Everything about a model that can change an activation."""

    id: str = Field(description="A hub id or a folder.")
    revision: str | None = Field(default=None, description="A commit, branch or tag on the hub.")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        default="auto", description="`auto` is float32 on a CPU and the checkpoint's type on a GPU."
    )
    adapter: str | None = Field(default=None, description="A PEFT adapter: a hub id or a folder.")
    adapter_revision: str | None = Field(
        default=None, description="The adapter's commit, branch or tag."
    )
    quantization: Literal["8bit", "4bit"] | None = Field(
        default=None, description="Quantise with bitsandbytes while loading."
    )
    trust_remote_code: bool = Field(
        default=False, description="Run code that comes with the model."
    )
    hub_kernels: bool = Field(
        default=False,
        description="Let transformers fetch compiled kernels from the hub and run them.",
    )
    chat_template: str | None = Field(
        default=None, description="A Jinja chat template to use instead of the model's."
    )
    thinking_tags: tuple[str, str] | None = Field(
        default=None,
        description="What opens and closes a thinking block, where it is not recognised.",
    )


class Model(Checkpoint):
    name: Name = Field(description="Its folder under `results/<dataset>/`.")
    layers: Literal["auto", "all"] | tuple[PositiveInt, ...] = Field(
        default="auto",
        description="Blocks, counted from 1, or `all`. `auto` is depth × 2/8 … 8/8.",
    )
