"""A prompt to intervene in, the intervention, and what comes of it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from roleprobe.engine.requests import Tokens

# An open question has no list of valid answers. The unsteered model's likeliest stand in.
PLAUSIBLE_TOKENS = 20


class Outcome(NamedTuple):
    doubt: float
    """In log-odds."""
    valid_probability: float


@dataclass(frozen=True)
class Trial:
    tokens: Tokens
    start: int
    """The candidate's token: the first that is steered."""
    agreeing: Tokens
    """The next tokens that stand by the candidate."""
    doubting: Tokens
    """Those that go against it. Empty where any other token does."""

    @property
    def steered(self) -> int:
        return len(self.tokens) - self.start

    def outcomes(self, logits: torch.Tensor, unsteered: torch.Tensor) -> list[Outcome]:
        """One for each row of `logits`."""
        odds, agreeing = logits.float().log_softmax(-1), list(self.agreeing)
        others = self.doubting or unsteered.topk(PLAUSIBLE_TOKENS).indices.tolist()
        valid = odds[:, sorted({*agreeing, *others})].logsumexp(-1).exp()
        agreement = odds[:, agreeing].logsumexp(-1)
        odds[:, agreeing] = -torch.inf
        doubt = (odds[:, list(self.doubting)] if self.doubting else odds).logsumexp(-1)
        return list(map(Outcome, (doubt - agreement).tolist(), valid.tolist()))


@dataclass(frozen=True, eq=False)
class Push:
    """Adds `direction`. With `targets`, sets the component along that unit vector instead."""

    direction: np.ndarray
    targets: np.ndarray | None = None
    """One for each position, from the candidate's token on."""

    def applied(self, states: torch.Tensor) -> torch.Tensor:
        """`states` are positions by width."""
        wide = states.float()
        direction = torch.as_tensor(self.direction).to(wide)
        if self.targets is None:
            return (wide + direction).to(states.dtype)
        # A longer prompt than the targets were taken from repeats the last one.
        positions = np.arange(len(states)).clip(max=len(self.targets) - 1)
        excess = wide @ direction - torch.as_tensor(self.targets[positions]).to(wide)
        return (wide - excess[:, None] * direction).to(states.dtype)

    @cached_property
    def key(self) -> list[str]:
        parts = [part for part in (self.direction, self.targets) if part is not None]
        return [hashlib.sha256(part.astype("<f4").tobytes()).hexdigest() for part in parts]


Job = tuple[Trial, Push]
