"""A loaded model, and one forward pass that keeps only the rows that are read."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

from roleprobe.engine.cpu_kernels import CpuKernels
from roleprobe.engine.readings import fetch, wanted_by
from roleprobe.engine.requests import AFTER_FINAL_NORM, Read, Reading
from roleprobe.engine.transfers import Sent, upload
from roleprobe.errors import UserError
from roleprobe.models.shape import state_width
from roleprobe.models.threads import after_forward, before_forward, shared

# Devices that work through a queue while the host goes on. Tests put the CPU here.
CARDS = {"cuda"}
# Older releases of transformers, and remote code, use the later names.
CACHE_NAMES = ("cache", "past_key_values", "cache_params")
# Not cuDNN's, which torch prefers on an H100: it builds a plan for every new shape, so every pass.
GPU_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# When several threads make a process's first call to torch's vector maths at once, its result is
# now and then off by 1e-4. That would be the first pass's rotary cosines, so one thread goes first.
torch.zeros(1).cos()


@dataclass(frozen=True)
class Step:
    """Where some rows stand after their latest token."""

    logits: torch.Tensor
    states: torch.Tensor
    """Rows by layers by width."""
    cache: Any


class HookedModel:
    def __init__(self, model: Any, layers: Sequence[int]) -> None:
        self.model = model
        self.config = model.config.get_text_config()
        self.width = state_width(self.config)
        self.blocks = blocks = blocks_of(model, self.config.num_hidden_layers)
        if max(layers) > len(blocks):
            raise UserError(
                f"The model has {len(blocks)} layers: remove {max(layers)} from `layers`."
            )
        if AFTER_FINAL_NORM in layers and self.width != self.config.hidden_size:
            raise UserError(
                "This model merges its residual streams before its final norm, so that state has "
                "another width than its layers'. Remove `final_norm`."
            )
        # The innermost, since Llama 4's `get_decoder` gives the model with its head.
        *_, decoder = (m for m in _models_in(model) if any(p is blocks for p in m.modules()))
        self.sites = [decoder if at == AFTER_FINAL_NORM else blocks[at - 1] for at in layers]
        self.last_block = blocks[-1]
        embeddings = model.get_input_embeddings()
        device = next(chain(embeddings.parameters(), embeddings.buffers())).device
        self.device = torch.device("cpu") if device.type == "meta" else device
        self.on_card = self.device.type in CARDS
        self._accepted = inspect.signature(model.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if name in self._accepted), "cache")
        self.tokens_run = 0

    def call(self, **inputs: Any) -> Any:
        """The model's forward pass. `cache` goes in under the name that the model has for it."""
        if "cache" in inputs:
            inputs[self._cache_name] = inputs.pop("cache")
        return self.model(**inputs)

    @staticmethod
    def cache_of(output: Any) -> Any:
        return next((output[name] for name in CACHE_NAMES if name in output), None)

    def joined(self, hidden: torch.Tensor) -> torch.Tensor:
        """A block's output as rows by tokens by width, with its residual streams side by side."""
        return self._streams_last(hidden).flatten(2)

    def parted(self, joined: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        """Undoes `joined`."""
        hidden = joined.unflatten(2, self._streams_last(like).shape[2:])
        return hidden.movedim(2, 0) if self._streams_come_first(like) else hidden

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)

    def left_mask(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        lengths = self.tensor([len(row) for row in rows])
        return (self.tensor(range(max(map(len, rows)), 0, -1)) <= lengths[:, None]).long()

    def read(
        self, reads: Sequence[Read], places: Sequence[Sequence[int]], **inputs: Any
    ) -> list[Reading]:
        """`places` has, for each read, the indices of its span in the flattened input."""
        [wanted] = upload(self.device, wanted_by(reads, places))
        return fetch(reads, wanted, *self.states_and_logits(reads, wanted, **inputs))()

    @torch.inference_mode()
    def states_and_logits(
        self, reads: Sequence[Read], wanted: Sent, **inputs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        with self.logits_only_at(wanted["scored_rows"]):
            states, output = self._forward(reads, wanted["rows"], inputs)
        return states, output.logits[0]

    @contextmanager
    def logits_only_at(self, places: Any) -> Iterator[None]:
        """For a fast pass, whose logits are those at `places` of the flattened input."""
        rows = self.tensor(places)

        # Narrowing the head's input, rather than calling the head, keeps the model's own scaling.
        def narrow(_: Any, arguments: tuple) -> tuple:
            hidden = arguments[0]
            return (hidden.flatten(0, 1)[rows.to(hidden.device)][None], *arguments[1:])

        with before_forward(self.model.get_output_embeddings(), narrow), self.kernels():
            yield

    @torch.inference_mode()
    def read_alone(self, read: Read) -> Reading:
        """The plain forward pass that every faster way is checked against."""
        inputs = {"input_ids": self.tensor([read.tokens]), "use_cache": False}
        length = len(read.tokens)
        [wanted] = upload(self.device, wanted_by([read], [range(length - read.span, length)]))
        with self.last_logits_only():
            states, output = self._forward([read], wanted["rows"], inputs)
        return fetch([read], wanted, states, output.logits[:, -1])()[0]

    @torch.inference_mode()
    def extend(self, tokens: Sequence[int], cache: Any) -> Any:
        """The model's own cache, after `tokens`."""
        self.tokens_run += len(tokens)
        inputs = {"input_ids": self.tensor([tokens]), "cache": cache, "use_cache": True}
        with self.kernels(), self.last_logits_only():
            return self.cache_of(self.call(**inputs))

    @torch.inference_mode()
    def step(self, ids: torch.Tensor, mask: torch.Tensor, cache: Any) -> Step:
        """Continue left-padded rows."""
        inputs = {"input_ids": ids, "attention_mask": mask, "cache": cache, "use_cache": True}
        if "position_ids" in self._accepted:
            inputs["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        last = torch.arange(1, len(ids) + 1, device=self.device) * ids.shape[1] - 1
        with self.kernels(), self.last_logits_only():
            states, output = self._states_at(last, inputs)
        return Step(output.logits[:, -1], states.transpose(0, 1), self.cache_of(output))

    def kernels(self) -> AbstractContextManager:
        """Never for `read_alone`: the check must not share a fault with what it checks."""
        if self.device.type == "cpu":
            return CpuKernels()
        return shared(sdpa_kernel, partial(sdpa_kernel, GPU_ATTENTION))

    def last_logits_only(self) -> AbstractContextManager:
        """Not `logits_to_keep`, with which Gemma 4's late blocks drop the other tokens too."""
        head = self.model.get_output_embeddings()
        return before_forward(head, lambda _, given: (given[0][:, -1:], *given[1:]))

    def _streams_come_first(self, hidden: torch.Tensor) -> bool:
        # Shapes cannot tell: four streams look like four rows.
        return hidden.ndim == 4 and hasattr(self.config, "altup_num_inputs")

    def _streams_last(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden.movedim(0, 2) if self._streams_come_first(hidden) else hidden

    def _forward(
        self, reads: Sequence[Read], rows: torch.Tensor, inputs: dict[str, Any]
    ) -> tuple[torch.Tensor, Any]:
        """Reads by layers by width: in the model's type, unless there are means to take."""
        states, output = self._states_at(rows, inputs)
        if len(rows) == len(reads):
            return states.transpose(0, 1), output
        spans = states.float().split([read.span for read in reads], 1)
        return torch.stack([span.mean(1) for span in spans]), output

    def _states_at(self, rows: torch.Tensor, inputs: dict[str, Any]) -> tuple[torch.Tensor, Any]:
        """Layers by `rows` of the flattened input by width, and the model's output."""
        shape = inputs["input_ids"].shape
        kept: list[list[torch.Tensor]] = [[] for _ in self.sites]

        def keep(found: list[torch.Tensor], _: Any, __: Any, output: Any) -> None:
            hidden = self.joined(output if isinstance(output, torch.Tensor) else output[0])
            if hidden.shape != (*shape, self.width):
                raise UserError(
                    f"This model's blocks do not give one vector of {self.width} numbers a token, "
                    "so a layer's state is not defined."
                )
            found.append(hidden.flatten(0, 1)[rows.to(hidden.device)].to(self.device))

        with ExitStack() as hooks:
            for site, found in zip(self.sites, kept, strict=True):
                hooks.enter_context(after_forward(site, partial(keep, found)))
            output = self.call(**inputs)
        if any(len(found) != 1 for found in kept):
            raise UserError("This model does not run each block once, so a layer is not defined.")
        self.tokens_run += shape.numel()
        return torch.stack([state for [state] in kept]), output


def blocks_of(model: Any, depth: int) -> Any:
    # `hidden_states` will not do: its last entry is taken after the final norm.
    for module in next(_models_in(model.get_decoder()), model).modules():
        lists = [part for part in module.children() if isinstance(part, torch.nn.ModuleList)]
        if found := [part for part in lists if len(part) == depth]:
            if len(found) > 1:
                break
            return found[0]
    raise UserError(
        f"{type(model).__name__} keeps no single list of {depth} blocks, so a layer is not defined."
    )


def _models_in(module: Any) -> Iterator[Any]:
    return (part for part in module.modules() if isinstance(part, PreTrainedModel))
