"""The config keys of a model."""

import re
from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from roleprobe.errors import UserError
from roleprobe.settings import Name, Settings

# Not OPENAI_API_KEY, which is mostly set to a key that another server must not see.
KEY_VARIABLE = "ROLEPROBE_SERVER_KEY"
SERVER_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#@]*)?")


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


class Server(Settings):
    """An OpenAI-compatible server that writes the model's replies."""

    url: str = Field(description="Its API, such as `http://localhost:8000/v1`.")
    model: str | None = Field(
        default=None, description="The model's name there. Unset: the only one that is served."
    )
    requests: int = Field(default=256, ge=1, le=1000, description="Replies under way at once.")
    timeout_s: float = Field(
        default=1800, gt=0, description="How long a reply may take, with its time in the queue."
    )

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        if not SERVER_URL.fullmatch(url):
            # Not a ValueError, whose message would show a password in the URL.
            raise UserError(
                "`server.url` must look like http://localhost:8000/v1, with no user, password or "
                f"query. A key goes in the environment variable {KEY_VARIABLE}."
            )
        return url


class Model(Checkpoint):
    name: Name = Field(description="Its folder under `results/<dataset>/`.")
    layers: Literal["auto", "all"] | tuple[PositiveInt, ...] = Field(
        default="auto",
        description="Blocks, counted from 1, or `all`. `auto` is depth × 2/8 … 8/8.",
    )
    # Left out of dumps: its address is no part of a result.
    server: Server | None = Field(default=None, exclude=True)
