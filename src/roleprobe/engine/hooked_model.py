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

from roleprobe.engine.cpu_kernels import CpuKernels
from roleprobe.engine.requests import AFTER_FINAL_NORM, NextToken, Read, Reading
from roleprobe.errors import UserError
from roleprobe.models.threads import after_forward, before_forward, shared

TOP_TOKENS = 5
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
        self.blocks = blocks = blocks_of(model, self.config.num_hidden_layers)
        if max(layers) > len(blocks):
            raise UserError(
                f"The model has {len(blocks)} layers: remove {max(layers)} from `layers`."
            )
        self.sites = [
            model.get_decoder() if layer == AFTER_FINAL_NORM else blocks[layer - 1]
            for layer in layers
        ]
        self.last_block = blocks[-1]
        embeddings = model.get_input_embeddings()
        device = next(chain(embeddings.parameters(), embeddings.buffers())).device
        self.device = torch.device("cpu") if device.type == "meta" else device
        self._accepted = inspect.signature(model.forward).parameters
        self.tokens_run = 0

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)

    def left_mask(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        lengths = self.tensor([len(row) for row in rows])
        return (self.tensor(range(max(map(len, rows)), 0, -1)) <= lengths[:, None]).long()

    def read(
        self, reads: Sequence[Read], places: Sequence[Sequence[int]], **inputs: Any
    ) -> list[Reading]:
        return readings_of(reads, *self.states_and_logits(reads, places, **inputs))

    @torch.inference_mode()
    def states_and_logits(
        self, reads: Sequence[Read], places: Sequence[Sequence[int]], **inputs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """`places` has, for each read, the indices of its span in the flattened input."""
        scored = [place[-1] for read, place in zip(reads, places, strict=True) if read.scored]
        with self.logits_only_at(scored or [0]):
            states, output = self._forward(places, inputs)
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
        states, output = self._forward([range(length - read.span, length)], self.last_only(inputs))
        return readings_of([read], states, output.logits[:, -1])[0]

    @torch.inference_mode()
    def extend(self, tokens: Sequence[int], cache: Any) -> Any:
        """The model's own cache, after `tokens`."""
        self.tokens_run += len(tokens)
        inputs = {"input_ids": self.tensor([tokens]), "cache": cache, "use_cache": True}
        with self.kernels():
            return self.model(**self.last_only(inputs)).cache

    @torch.inference_mode()
    def step(self, ids: torch.Tensor, mask: torch.Tensor, cache: Any) -> Step:
        """Continue left-padded rows."""
        inputs = {"input_ids": ids, "attention_mask": mask, "cache": cache, "use_cache": True}
        if "position_ids" in self._accepted:
            inputs["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        last = torch.arange(1, len(ids) + 1, device=self.device) * ids.shape[1] - 1
        with self.kernels():
            states, output = self._states_at(last, self.last_only(inputs))
        return Step(output.logits[:, -1], states.transpose(0, 1), output.cache)

    def kernels(self) -> AbstractContextManager:
        """Never for `read_alone`: the check must not share a fault with what it checks."""
        if self.device.type == "cpu":
            return CpuKernels()
        return shared(sdpa_kernel, partial(sdpa_kernel, GPU_ATTENTION))

    def last_only(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return inputs | {"logits_to_keep": 1} if "logits_to_keep" in self._accepted else inputs

    def _forward(
        self, places: Sequence[Sequence[int]], inputs: dict[str, Any]
    ) -> tuple[torch.Tensor, Any]:
        rows = self.tensor([index for place in places for index in place])
        states, output = self._states_at(rows, inputs)
        if len(rows) == len(places):
            return states.transpose(0, 1).contiguous().float(), output
        spans = states.float().split([len(place) for place in places], 1)
        return torch.stack([span.mean(1) for span in spans]), output

    def _states_at(self, rows: torch.Tensor, inputs: dict[str, Any]) -> tuple[torch.Tensor, Any]:
        """Layers by `rows` of the flattened input by width, and the model's output."""
        shape = inputs["input_ids"].shape
        kept: list[list[torch.Tensor]] = [[] for _ in self.sites]

        def keep(found: list[torch.Tensor], _: Any, __: Any, output: Any) -> None:
            hidden = output if isinstance(output, torch.Tensor) else output[0]
            if hidden.shape[:-1] != shape:
                raise UserError("This model's blocks do not give one vector a token.")
            found.append(hidden.flatten(0, 1)[rows.to(hidden.device)].to(self.device))

        with ExitStack() as hooks:
            for site, found in zip(self.sites, kept, strict=True):
                hooks.enter_context(after_forward(site, partial(keep, found)))
            output = self.model(**inputs)
        if any(len(found) != 1 for found in kept):
            raise UserError("This model does not run each block once, so a layer is not defined.")
        self.tokens_run += shape.numel()
        return torch.stack([state for [state] in kept]), output


def require_finite(*tensors: torch.Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise UserError("The model gave values that are not finite. Set `dtype: float32`.")


def readings_of(reads: Sequence[Read], states: torch.Tensor, logits: torch.Tensor) -> list[Reading]:
    probabilities = logits.float().softmax(-1)
    wanted = sorted({token for read in reads for token in read.scored})
    top = probabilities.topk(TOP_TOKENS)
    require_finite(states, top.values)
    entropy = torch.special.entr(probabilities).sum(-1)
    figures = (probabilities[:, wanted], top.indices, top.values, entropy)
    rows = zip(*(figure.tolist() for figure in figures), strict=True)
    readings = []
    for read, state in zip(reads, states.cpu().numpy(), strict=True):
        next_token = None
        if read.scored:
            found, *rest = next(rows)
            scored = [found[wanted.index(token)] for token in read.scored]
            next_token = NextToken(scored, *rest)
        readings.append(Reading(state, next_token))
    return readings


def blocks_of(model: Any, depth: int) -> Any:
    # `hidden_states` will not do: its last entry is taken after the final norm.
    for module in model.get_decoder().modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            return module
    raise UserError(f"Found no list of {depth} blocks in {type(model).__name__}.")
