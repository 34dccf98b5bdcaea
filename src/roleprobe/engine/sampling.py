"""The next token under a reply's sampling settings."""

from collections.abc import Sequence

import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from roleprobe.engine.requests import Sampling


def odds_under(sampling: Sampling, logits: torch.Tensor) -> torch.Tensor:
    """Temperature, then top-k, then top-p, as in transformers and vLLM."""
    scores = logits.float() / sampling.temperature
    if sampling.top_k:
        scores = TopKLogitsWarper(sampling.top_k)(None, scores)
    if sampling.top_p < 1:
        scores = TopPLogitsWarper(sampling.top_p)(None, scores)
    return scores.softmax(-1)


def drawn(sampling: Sampling, logits: torch.Tensor, chances: Sequence[float]) -> list[int]:
    """Each row brings its own number in [0, 1), so its token does not depend on the batch."""
    below = odds_under(sampling, logits).cumsum(-1, dtype=torch.float64)
    wanted = below.new_tensor(chances)[:, None] * below[:, -1:]
    return torch.searchsorted(below, wanted, right=True)[:, 0].tolist()
