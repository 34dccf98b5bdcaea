"""The model, questions and machine that the extraction benchmarks share."""

import platform
import re
from pathlib import Path

from roleprobe.models.describe import chosen_layers
from roleprobe.models.files import locate
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint, Model
from roleprobe.questions.selection import select_items
from roleprobe.questions.settings import Dataset
from roleprobe.questions.store import Item


def open_model(name: str, dtype: str, scratch: Path) -> tuple[Loader, tuple[int, ...]]:
    loader = Loader(locate(Checkpoint(id=name, dtype=dtype), scratch), allow_gpu=True)
    return loader, chosen_layers(Model(name="m", id=name), loader.config.num_hidden_layers)


def sample(source: str, count: int) -> list[Item]:
    return select_items(Dataset(name="sample", source=source, questions=count))


def processor() -> str:
    listing = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", listing)
    has_bfloat16 = re.search(r"\b(avx512_|amx_)?bf16\b", listing)
    return (
        f"{name[1] if name else platform.processor()} ({'with' if has_bfloat16 else 'no'} bfloat16)"
    )
