"""Which rows of a pass are wanted, and how they come back from its device as readings."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from roleprobe.engine.requests import NextToken, Read, Reading
from roleprobe.engine.transfers import Sent, download
from roleprobe.errors import UserError

TOP_TOKENS = 5
NOT_FINITE = "The model gave values that are not finite. Set `dtype: float32`."
NARROW_TYPES = {torch.bfloat16: np.uint16, torch.float16: np.float16}

Launched = Callable[[], list[Reading]]
"""A pass that may still be running. Calling it waits for its readings."""


def wanted_by(reads: Sequence[Read], places: Sequence[Any]) -> dict[str, Any]:
    """`places` has, for each read, the indices of its span in the flattened input."""
    scored = [place[-1] for read, place in zip(reads, places, strict=True) if read.scored]
    return {"rows": np.concatenate(places), "scored_rows": scored or [0], "tokens": _tokens(reads)}


def fetch(
    reads: Sequence[Read], wanted: Sent, states: torch.Tensor, logits: torch.Tensor
) -> Launched:
    probabilities = logits.to(states.device).float().softmax(-1)
    top = probabilities.topk(TOP_TOKENS)
    entropy = torch.special.entr(probabilities).sum(-1, keepdim=True)
    # float32 holds every id below 16 million exactly.
    columns = [top.indices.float(), top.values, entropy, probabilities[:, wanted["tokens"]]]
    figures = torch.cat(columns, 1)
    is_finite = states.isfinite().all() & figures.isfinite().all()
    kind = NARROW_TYPES.get(states.dtype, np.float32)
    arrived = download(figures, states.float() if kind is np.float32 else states, is_finite)
    scored_rows, shape = len(figures), tuple(states.shape)

    def readings() -> list[Reading]:
        odds, stored, [all_finite] = arrived()
        if not all_finite:
            raise UserError(NOT_FINITE)
        rows = iter(odds.view(np.float32).reshape(scored_rows, -1).tolist())
        column = {token: index for index, token in enumerate(_tokens(reads), 2 * TOP_TOKENS + 1)}
        return [
            Reading(state, _next_token(read, next(rows), column) if read.scored else None)
            for read, state in zip(reads, stored.view(kind).reshape(shape), strict=True)
        ]

    return readings


def require_finite(*tensors: torch.Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise UserError(NOT_FINITE)


def _tokens(reads: Sequence[Read]) -> list[int]:
    return sorted({token for read in reads for token in read.scored})


def _next_token(read: Read, row: list[float], column: dict[int, int]) -> NextToken:
    return NextToken(
        probabilities=[row[column[token]] for token in read.scored],
        top_tokens=[*map(int, row[:TOP_TOKENS])],
        top_probabilities=row[TOP_TOKENS : 2 * TOP_TOKENS],
        entropy=row[2 * TOP_TOKENS],
    )
