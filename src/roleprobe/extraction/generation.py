"""Greedy replies in batches, each row steered through reasoning, cue and answer."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from roleprobe.extraction.hooked_model import HookedModel
from roleprobe.extraction.requests import Write, Written

Decode = Callable[[list[int]], str]


class Reply:
    """One row's progress."""

    def __init__(self, write: Write, decode: Decode) -> None:
        self.write, self._decode = write, decode
        self.written = Written([], [], [])
        self.done = False
        self._reasoning = write.reasoning_budget > 0
        self._forced: list[int] = []

    def step(self, token: int, probability: float, margin: float, entropy: float) -> int:
        """Take the model's proposal, and give the token that it is to continue from."""
        if self.done or (self._reasoning and self._reason(token)):
            return token
        if self._forced:
            token = self._forced.pop(0)
            self.done = not self._forced and not self.write.answer_budget
        elif self.write.answer_budget:
            self._answer(token, probability, margin, entropy)
        else:
            self.done = True
        return token

    def _reason(self, token: int) -> bool:
        """Whether the token continues the reasoning. If it does not, the cue is queued."""
        write, written = self.write, self.written
        tail = self._decode(written.reasoning[-len(write.closer_tokens) - 2 :])
        closed = write.closer in tail
        ended = closed or token in write.stops
        if not ended and len(written.reasoning) < write.reasoning_budget:
            written.reasoning.append(token)
            return True
        still_open = not closed and (
            write.thinking or write.opener in self._decode(written.reasoning)
        )
        written.cut_off = not ended
        written.cue = [*(write.closer_tokens if still_open else ()), *write.cue]
        self._forced, self._reasoning = list(written.cue), False
        return False

    def _answer(self, token: int, probability: float, margin: float, entropy: float) -> None:
        written = self.written
        before = self._decode(written.answer).strip()
        line, newline, _ = self._decode([*written.answer, token]).lstrip().partition("\n")
        if token in self.write.stops or (newline and line.strip() == before):
            self.done = True
        elif len(written.answer) == self.write.answer_budget:
            self.done = written.cut_off = True
        else:
            written.answer.append(token)
            written.probability *= probability
            written.margin = min(written.margin, margin)
            written.entropy = max(written.entropy, entropy)
            self.done = bool(newline)


Finished = Callable[[Write, Written], None]


def write_together(
    hooked: HookedModel, writes: Sequence[Write], decode: Decode, finished: Finished
) -> None:
    """A left-padded batch. Unlike `generate`, it drops each row as soon as its reply ends."""
    replies = [Reply(write, decode) for write in writes]
    width = max(len(write.tokens) for write in writes)
    padding = [width - len(write.tokens) for write in writes]
    ids = hooked.tensor(
        [write.tokens[:1] * pad + write.tokens for write, pad in zip(writes, padding, strict=True)]
    )
    mask = hooked.tensor([[0] * pad + [1] * (width - pad) for pad in padding])
    cache = None
    while True:
        logits, cache = hooked.step(ids, mask, cache)
        chosen = _choose(replies, logits)
        for reply in replies:
            if reply.done:
                finished(reply.write, reply.written)
        going = [row for row, reply in enumerate(replies) if not reply.done]
        if not going:
            return
        if len(going) < len(replies):
            replies, mask = [replies[row] for row in going], mask[going]
            cache.reorder_cache(hooked.tensor(going))
        ids = hooked.tensor([[chosen[row]] for row in going])
        mask = torch.cat([mask, torch.ones_like(ids)], 1)


def write_alone(
    hooked: HookedModel, writes: Sequence[Write], decode: Decode, finished: Finished
) -> None:
    """Through the model's own `generate`, which knows whatever its architecture needs."""
    [write] = writes
    reply = Reply(write, decode)

    def steer(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        forced = torch.full_like(logits, -torch.inf)
        forced[0, _choose([reply], logits)] = 0
        return forced

    def stop(ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.tensor([reply.done], device=ids.device)

    ids, model = hooked.tensor([write.tokens]), hooked.model
    # A checkpoint's own defaults (sampling, penalties) would fill whatever is left unset.
    own, model.generation_config = model.generation_config, GenerationConfig(do_sample=False)
    try:
        hooked.tokens_run += model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=write.most_new_tokens + 1,
            logits_processor=LogitsProcessorList([steer]),
            stopping_criteria=StoppingCriteriaList([stop]),
        ).numel()
    finally:
        model.generation_config = own
    finished(write, reply.written)


def _choose(replies: Sequence[Reply], logits: torch.Tensor) -> list[int]:
    probabilities = logits.float().softmax(-1)
    first, second = probabilities.topk(2).values.unbind(-1)
    entropy = torch.special.entr(probabilities).sum(-1)
    figures = torch.stack([first, first - second, entropy], 1).tolist()
    proposals = zip(replies, logits.argmax(-1).tolist(), figures, strict=True)
    return [reply.step(token, *row) for reply, token, row in proposals]
