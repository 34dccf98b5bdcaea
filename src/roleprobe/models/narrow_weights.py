"""A float32 model whose matrices stay in the 16 bits they were stored in. Widening is exact."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import linear
from torch.nn.modules.module import register_module_parameter_registration_hook

from roleprobe.models.files import ModelFiles
from roleprobe.models.weight_files import stored_tensors

NARROW_TYPES = {"BF16": torch.bfloat16, "F16": torch.float16}
# With fewer rows, widening is most of the work, and is quicker in pieces that stay in the cache.
FEW_ROWS = 128
SMALL_PIECE, LARGE_PIECE = 2**20, 2**24


class _Widening:
    narrow_weight: torch.Tensor

    @property
    def weight(self) -> torch.Tensor:
        """Some architectures, and PEFT, read the matrix without calling the layer."""
        return self.narrow_weight.float()


class WideningLinear(_Widening, torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        size = SMALL_PIECE if input.shape[:-1].numel() < FEW_ROWS else LARGE_PIECE
        pieces = self.narrow_weight.split(max(1, size // self.in_features))
        if len(pieces) == 1:
            return linear(input, self.weight, self.bias)
        output = torch.cat([linear(input, piece.float()) for piece in pieces], -1)
        return output if self.bias is None else output + self.bias


class WideningEmbedding(_Widening, torch.nn.Embedding):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return self.narrow_weight[input].float()


# Not their subclasses, which compute something else.
WIDENING = {torch.nn.Linear: WideningLinear, torch.nn.Embedding: WideningEmbedding}


def narrow_type(files: ModelFiles) -> torch.dtype | None:
    """The 16-bit type of every stored matrix, if they can be left in it."""
    types = {t.dtype for t in stored_tensors(files.folder).values() if len(t.shape) == 2}
    if len(types) != 1 or (files.adapter_folder and not _only_adds(files.adapter_folder)):
        return None
    return NARROW_TYPES.get(types.pop())


def _only_adds(adapter: Path) -> bool:
    """Plain LoRA. Other adapters may write to the model's own matrices while they load."""
    start = json.loads((adapter / "adapter_config.json").read_bytes()).get("init_lora_weights")
    return start in (True, False, "gaussian") and all("lora_" in n for n in stored_tensors(adapter))


@contextmanager
def matrices_built_in(dtype: torch.dtype) -> Iterator[None]:
    """transformers loads each tensor in its placeholder's type, here straight from the mapped file.

    Loading the whole model in 16 bits would round what it computes as it is built, such as
    Gemma's embedding scale.
    """

    def narrowed(module: torch.nn.Module, name: str, parameter: Any) -> Any:
        if type(module) in WIDENING and name == "weight" and parameter.is_meta:
            # Only the layer's own placeholder: a weight that is tied to it later is left alone.
            is_first = not hasattr(module, name)
            return torch.nn.Parameter(parameter.to(dtype)) if is_first else None
        return None

    with register_module_parameter_registration_hook(narrowed):
        yield


def widen_on_use(model: Any) -> None:
    for module in model.modules():
        if type(module) in WIDENING and module.weight.dtype != torch.float32:
            weight = module.weight.detach()
            del module.weight
            module.register_buffer("narrow_weight", weight)
            module.__class__ = WIDENING[type(module)]
    # Another kind of layer may be tied to a matrix that was loaded narrow.
    for parameter in model.parameters():
        if parameter.dtype in NARROW_TYPES.values():
            parameter.data = parameter.data.float()
    # transformers takes a model's type and device from its parameters, and OLMo has no others.
    if not list(model.parameters()):
        model.placeholder = torch.nn.Parameter(torch.zeros(()))
