"""Replies, in batches or one at a time."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from roleprobe.engine.batching.way import Way
from roleprobe.engine.growing_cache import grow_in_place
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.readings import require_finite
from roleprobe.engine.reply_progress import Decode, Reply
from roleprobe.engine.requests import Write
from roleprobe.engine.sampling import drawn

Finished = Callable[[Reply], None]


@torch.inference_mode()
def write_together(
    way: Way,
    writes: Sequence[Write],
    decode: Decode,
    finished: Finished,
    budget: int,
) -> None:
    """A left-padded batch. Unlike `generate`, it drops each row as soon as its reply ends."""
    hooked = way.hooked
    replies = [Reply(write, decode) for write in sorted(writes, key=lambda write: write.tokens)]
    prompts = [reply.write.tokens for reply in replies]
    step, mask = way.start_replies(prompts, budget), hooked.left_mask(prompts)
    grow_in_place(step.cache)
    while True:
        chosen = _choose(replies, step.logits)
        _keep_states(replies, step.states)
        going = [row for row, reply in enumerate(replies) if not reply.done]
        for row, reply in enumerate(replies):
            if reply.done:
                finished(reply)
                way.reply_ended(tuple(reply.tokens), step.cache, row)
            else:
                reply.tokens.append(chosen[row])
        if not going:
            return
        if len(going) < len(replies):
            replies, mask = [replies[row] for row in going], mask[going]
            step.cache.reorder_cache(hooked.tensor(going))
        ids = hooked.tensor([[chosen[row]] for row in going])
        mask = torch.cat([mask, torch.ones_like(ids)], 1)
        step = hooked.step(ids, mask, step.cache)


def _keep_states(replies: Sequence[Reply], states: torch.Tensor) -> None:
    if rows := [row for row, reply in enumerate(replies) if not reply.is_reasoning]:
        kept = states[rows].float().cpu()
        require_finite(kept)
        for row, state in zip(rows, kept.numpy(), strict=True):
            replies[row].states.append(state)


def write_alone(hooked: HookedModel, write: Write, decode: Decode, finished: Finished) -> None:
    """Through the model's own `generate`, which knows whatever its architecture needs."""
    reply = Reply(write, decode)

    def steer(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        forced = torch.full_like(logits, -torch.inf)
        forced[0, _choose([reply], logits)] = 0
        return forced

    def stop(ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        return torch.tensor([reply.done], device=ids.device)

    # A checkpoint's own defaults (sampling, penalties) would fill whatever is left unset. Other
    # threads still need them, hence a copy that shares the weights.
    ids, model = hooked.tensor([write.tokens]), copy.copy(hooked.model)
    model.generation_config = GenerationConfig(do_sample=False)
    # A monitor's `watch` binds one to the original.
    vars(model).pop("generate", None)
    hooked.tokens_run += model.generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=write.most_new_tokens + 1,
        logits_processor=LogitsProcessorList([steer]),
        stopping_criteria=StoppingCriteriaList([stop]),
    ).numel()
    finished(reply)


def _choose(replies: Sequence[Reply], logits: torch.Tensor) -> list[int]:
    highest, likeliest = logits.max(-1)
    # Only an answer's confidence is kept.
    is_wanted = not all(reply.is_reasoning for reply in replies)
    figures = (_confidence(logits) if is_wanted else highest[:, None].expand(-1, 3)).cpu()
    require_finite(figures)
    tokens = likeliest.tolist()
    for sampling in filter(None, {reply.write.sampling for reply in replies}):
        rows = [row for row, reply in enumerate(replies) if reply.write.sampling == sampling]
        chances = [replies[row].chance() for row in rows]
        for row, token in zip(rows, drawn(sampling, logits[rows], chances), strict=True):
            tokens[row] = token
    proposals = zip(replies, tokens, figures.tolist(), strict=True)
    return [reply.step(token, *row) for reply, token, row in proposals]


def _confidence(logits: torch.Tensor) -> torch.Tensor:
    """For each row, the top probability, its margin and the entropy."""
    probabilities = logits.float().softmax(-1)
    first, second = probabilities.topk(2).values.unbind(-1)
    return torch.stack([first, first - second, torch.special.entr(probabilities).sum(-1)], 1)
