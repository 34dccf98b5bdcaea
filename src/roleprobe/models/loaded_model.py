"""A model that its user has loaded: borrowed for a run, and given back as it was."""

import copy
import hashlib
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
import transformers

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.models.files import ModelFiles
from roleprobe.models.loading import Loader
from roleprobe.models.settings import Checkpoint
from roleprobe.models.threads import Confined, Switch, shared

# PEFT keeps the adapters that are switched on in these.
PRIVATE_SWITCHES = ("_disable_adapters", "_active_adapter")
HASHING_THREADS = 8
# A cache goes by a hash. For a record, sums do, which a card takes without sending its weights.
HASHED, SUMMED = "loaded", "loaded-sum"
# A prime, so that rows of a matrix that change places change the sums.
SUMS = 1021


class LoadedModel(Loader):
    """Its identity is a hash of what it holds now, so it is good for one run only."""

    def __init__(
        self, model: Any, tokenizer: Any, checkpoint: Checkpoint, kind: str | None
    ) -> None:
        self.model, self.config, self._checkpoint = model, model.config, checkpoint
        self.kind = kind
        self.on_gpu = any(weight.is_cuda for weight in model.parameters())
        self.tokenizer = own_copy(tokenizer, checkpoint)
        self.unknowable = _unknowable(model) if kind else "no hash"
        """Why no later run can be known to have the same model, if none can."""
        self.files = ModelFiles(
            checkpoint=checkpoint,
            folder=Path(),
            adapter_folder=None,
            weights=self.weights_as(kind),
            adapter_weights=None,
        )

    def weights_as(self, kind: str | None) -> str:
        if self.unknowable:
            return f"once-{uuid.uuid4().hex}"
        return f"{kind}-{_content(self.model, summed=kind == SUMMED)}"

    @property
    def dtype(self) -> str:
        return str(self.model.dtype).removeprefix("torch.")

    @property
    def device_name(self) -> str:
        cards = (weight.device for weight in self.model.parameters() if weight.is_cuda)
        return torch.cuda.get_device_name(next(cards)) if self.on_gpu else self.model.device.type

    @cached_property
    def stop_tokens(self) -> tuple[int, ...]:
        listed = getattr(getattr(self.model, "generation_config", None), "eos_token_id", None)
        stops = {self.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}
        return tuple(sorted(stops - {None}))


def own_copy(tokenizer: Any, checkpoint: Checkpoint) -> Any:
    """Merely encoding resets a tokenizer's truncation and padding."""
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.chat_template = checkpoint.chat_template or tokenizer.chat_template
    return tokenizer


def language_model(model: Any) -> Any:
    """The transformers model inside the wrappers of `torch.compile` and PEFT."""
    model = getattr(model, "_orig_mod", model)
    if hasattr(model, "get_base_model"):
        if model.active_peft_config.is_prompt_learning:
            raise UserError("Adapters that add virtual tokens are not supported. Use LoRA.")
        model = model.get_base_model()
    if not isinstance(model, transformers.PreTrainedModel) or not model.get_output_embeddings():
        raise UserError(
            f"A {type(model).__name__} is no causal language model. Give a hub id, a folder, or "
            "what `AutoModelForCausalLM.from_pretrained` returns."
        )
    return model


def evaluating(model: Any) -> AbstractContextManager:
    """Dropout is off inside. Once no thread is inside, each module has its own mode again."""
    return shared((model, "training"), partial(_out_of_training, model))


@contextmanager
def _out_of_training(model: Any) -> Iterator[None]:
    training = [module for module in model.modules() if module.training]
    try:
        # Not `eval()`, in which some adapters merge their weights.
        for module in training:
            module.training = False
        yield
    finally:
        for module in training:
            module.training = True


def _unknowable(model: Any) -> str | None:
    every = torch.nn.modules.module
    hooks = [*every._global_forward_hooks.values(), *every._global_forward_pre_hooks.values()]
    for module in model.modules():
        hooks += [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
        forward = vars(module).get("forward")
        forward = forward.resolved() if isinstance(forward, Switch) else forward
        # accelerate wraps `forward` to move tensors between cards.
        if getattr(getattr(forward, "func", None), "__module__", None) == "accelerate.hooks":
            forward = module._old_forward
        if forward and getattr(forward, "__func__", None) is not type(module).forward:
            return "a replaced `forward`"
    hooks = [hook for hook in hooks if not isinstance(hook, Confined) or hook.acts_here]
    # transformers leaves hooks of its own, which only watch.
    if any(not str(getattr(hook, "__module__", "")).startswith("transformers.") for hook in hooks):
        return "hooks"
    if any(t.is_meta or type(t.data) is not torch.Tensor for t in _tensors(model).values()):
        return "weights that are offloaded or of a special type"
    return None


def _tensors(model: Any) -> dict[str, torch.Tensor]:
    loose = {
        f"{name}.{key}": value
        for name, module in model.named_modules()
        for key, value in vars(module).copy().items()
    }
    found = loose | dict(model.named_buffers()) | model.state_dict()
    return {name: value for name, value in found.items() if isinstance(value, torch.Tensor)}


def _content(model: Any, summed: bool) -> str:
    """Every byte is read: an edit through `.data` leaves no other trace."""
    tensors = _tensors(model)
    with ThreadPoolExecutor(HASHING_THREADS) as pool:
        hashes = pool.map(partial(_tensor_hash, summed), tensors.values())
        values = dict(zip(tensors, hashes, strict=True))
    modules = {name: _settings(module) for name, module in model.named_modules()}
    config = model.config.to_json_string(use_diff=False)
    return digest(values, modules, config, torch.is_autocast_enabled(model.device.type))


def _tensor_hash(summed: bool, tensor: torch.Tensor) -> str:
    content = tensor.data.contiguous().reshape(-1).view(torch.uint8)
    if summed and (even := len(content) - len(content) % (8 * SUMS)):
        words = (content.clone() if content.storage_offset() % 8 else content)[:even]
        sums = words.view(torch.int64).view(-1, SUMS).sum(0)
        content = torch.cat([sums.view(torch.uint8), content[even:]])
    return f"{tensor.dtype} {tensor.shape} {hashlib.sha256(content.cpu().numpy().data).hexdigest()}"


def _settings(module: torch.nn.Module) -> list[object]:
    """Its class's code, and plain values such as an adapter's scale."""
    code = getattr(getattr(type(module).forward, "__code__", None), "co_code", b"")
    values = {
        key: repr(value)
        for key, value in vars(module).copy().items()
        if (key in PRIVATE_SWITCHES or not key.startswith("_")) and _is_plain(value)
    }
    return [type(module).__qualname__, code.hex(), values]


def _is_plain(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)
