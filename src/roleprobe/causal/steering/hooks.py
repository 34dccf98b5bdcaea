"""Changing, recording and skipping a model's blocks, for the length of a `with` statement."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import AFTER_FINAL_NORM
from roleprobe.errors import UserError
from roleprobe.models.loaded_model import language_model
from roleprobe.models.shape import state_width
from roleprobe.models.threads import after_forward, wrapped
from roleprobe.probes.probe import Probe

log = logging.getLogger(__name__)

Change = Callable[[torch.Tensor], torch.Tensor]


@contextmanager
def steer(
    model: Any,
    direction: Any,
    layer: int | None = None,
    strength: float = 1.0,
    final_norm: bool = False,
) -> Iterator[None]:
    """Add `strength` times `direction` to the output of block `layer`, at every token.

    With `final_norm`, the last layer is the one after the final norm, as in such a study.
    A `Probe` gives its weights as the direction, and knows both.
    """
    if isinstance(probe := direction, Probe):
        if probe.hidden:
            raise UserError("This probe is not linear, so it has no direction to steer along.")
        if None not in (layer, probe.layer) and layer != probe.layer:
            raise UserError(
                f"The probe is of layer {probe.layer}, not {layer}. Leave `layer` out and name "
                "`strength=`, or give `probe.weights` to steer another layer."
            )
        direction, layer = probe.weights.copy(), probe.layer or layer
        final_norm = final_norm or probe.final_norm
    model = language_model(model)
    config = model.config.get_text_config()
    depth, width = config.num_hidden_layers, state_width(config)
    if layer is None or layer not in range(1, depth + 1):
        raise UserError(f"The model has no layer {layer}. Use one from 1 to {depth}.")
    push = strength * torch.as_tensor(direction, dtype=torch.float32)
    if push.shape != (width,) or not push.isfinite().all():
        raise UserError(
            f"The direction has the shape {tuple(push.shape)}, and this model needs {width} finite "
            "numbers. Use one that was fitted on this model."
        )
    hooked = HookedModel(model, [AFTER_FINAL_NORM if final_norm and layer == depth else layer])
    steered = False

    def add(hidden: torch.Tensor) -> torch.Tensor:
        nonlocal steered
        steered = True
        return hidden + push.to(hidden.device)

    # In front, so that `output_hidden_states` and other hooks see the steered states.
    with changing(hooked, hooked.sites[0], add, first=True):
        yield
    if not steered:
        log.warning("Nothing was steered. Enter `steer` in the thread that calls the model.")


def changing(
    hooked: HookedModel, module: torch.nn.Module, change: Change, first: bool = False
) -> AbstractContextManager:
    def hook(_: Any, __: Any, output: Any) -> Any:
        hidden = output if isinstance(output, torch.Tensor) else output[0]
        changed = hooked.parted(change(hooked.joined(hidden)).to(hidden), hidden)
        if isinstance(output, dict):
            output[next(iter(output))] = changed
            return output
        return changed if hidden is output else type(output)([changed, *output[1:]])

    return after_forward(module, hook, prepend=first)


class Skipper:
    """Lets blocks hand on their input, in whatever wrapping they were seen to give their output."""

    def __init__(self, blocks: Sequence[torch.nn.Module]) -> None:
        self._blocks = blocks
        self._lengths: dict[torch.nn.Module, int] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        def note(block: Any, _: Any, output: Any) -> None:
            self._lengths[block] = 0 if isinstance(output, torch.Tensor) else len(output)

        with ExitStack() as hooks:
            for block in self._blocks:
                hooks.enter_context(after_forward(block, note))
            yield

    @contextmanager
    def through(self, site: int) -> Iterator[None]:
        skipped = self._blocks if site == AFTER_FINAL_NORM else self._blocks[:site]
        with ExitStack() as stack:
            for block in skipped:
                hand_on = partial(_handed_on, self._lengths[block])
                stack.enter_context(wrapped(block, "forward", hand_on))
            yield


def _handed_on(length: int, _forward: Any, hidden_states: torch.Tensor, *_: Any, **__: Any) -> Any:
    return (hidden_states, *[None] * (length - 1)) if length else hidden_states
