"""Long replies of mixed lengths, beside transformers' `generate_batch` and `generate`."""

import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from benchmarks.random_llama import TINY, random_llama
from benchmarks.setting import processor
from roleprobe.engine import generation
from roleprobe.engine.batching.tree import Tree, as_cache
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Write

# One block of SmolLM2-135M, so that its weights stand to its keys and values as a real model's do.
SIZES = TINY | {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 1}
SIZES |= {"num_attention_heads": 9, "num_key_value_heads": 3}
ROWS, PROMPT_TOKENS, REPLY_TOKENS = 32, 100, (250, 1000)


def ours(loader, writes) -> list[list[int]]:
    way, replies = Tree(HookedModel(loader.model, [1])), {}

    def finished(reply) -> None:
        replies[reply.write] = reply.written.reasoning

    for start in range(0, len(writes), ROWS):
        batch = writes[start : start + ROWS]
        generation.write_together(way, batch, loader.tokenizer.decode, finished, 1024)
    return [replies[write] for write in writes]


def ours_with_transformers_cache(loader, writes) -> list[list[int]]:
    with mock.patch.object(generation, "grow_in_place"):
        return ours(loader, writes)


def generate(loader, writes) -> list[list[int]]:
    replies = []
    for start in range(0, len(writes), ROWS):
        batch = writes[start : start + ROWS]
        ids = torch.tensor([write.tokens for write in batch], device=loader.model.device)
        most = max(write.reasoning_budget for write in batch)
        found = loader.model.generate(ids, max_new_tokens=most, do_sample=False, eos_token_id=-1)
        rows = zip(found[:, PROMPT_TOKENS:].tolist(), batch, strict=True)
        replies += [row[: write.reasoning_budget] for row, write in rows]
    return replies


def generate_batch(loader, writes) -> list[list[int]]:
    """Through its manager, which takes a length for each reply."""
    pages = sum(write.reasoning_budget + PROMPT_TOKENS for write in writes) // 256 + 2 * ROWS
    batching = ContinuousBatchingConfig(
        num_blocks=pages, max_batch_tokens=512, max_requests_per_batch=ROWS
    )
    with loader.model.continuous_batching_context_manager(
        GenerationConfig(do_sample=False, eos_token_id=-1), continuous_batching_config=batching
    ) as manager:
        for number, write in enumerate(writes):
            manager.add_request([*write.tokens], str(number), write.reasoning_budget)
        found = [manager.get_result(timeout=3600) for _ in writes]
    return [own.generated_tokens for own in sorted(found, key=lambda own: int(own.request_id))]


@torch.inference_mode()
def late_step(in_place: bool, clock) -> float:
    """Seconds for one token of 20 replies that have 1,500 already, in six such blocks."""
    with TemporaryDirectory() as scratch:
        loader = random_llama(SIZES | {"num_hidden_layers": 6}, Path(scratch))
    hooked = HookedModel(loader.model, [1])
    cache = as_cache(torch.randn(2, 20, 3, 1500, 64, device=hooked.device) for _ in range(6))
    if in_place:
        generation.grow_in_place(cache)
    ones, started = hooked.tensor([[1] * 1600] * 20), clock()
    for length in range(1501, 1521):
        hooked.step(ones[:, :1], ones[:, :length], cache).logits.cpu()
    return (clock() - started) / 20


def main(args: Namespace) -> None:
    torch.set_num_threads(1)
    with TemporaryDirectory() as scratch:
        loader = random_llama(SIZES, Path(scratch))
        _ = loader.tokenizer
    random = np.random.default_rng(0)
    lengths = random.integers(*REPLY_TOKENS, args.questions).tolist()
    prompts = random.integers(4, 1000, (args.questions, PROMPT_TOKENS)).tolist()
    writes = [Write.freely(tuple(p), n, ()) for p, n in zip(prompts, lengths, strict=True)]
    clock = time.perf_counter if loader.on_gpu else time.process_time
    print(f"{processor()}, {loader.device_name}: {len(writes)} replies, {sum(lengths)} tokens")
    expected = None
    for write in (ours, ours_with_transformers_cache, generate, generate_batch):
        started = clock()
        replies = write(loader, writes)
        rate, expected = sum(lengths) / (clock() - started), expected or replies
        same = sum(map(list.__eq__, replies, expected))
        print(f"{write.__name__}: {rate:.0f} tokens a second; {same} the same", flush=True)
    print(f"a late step: {late_step(True, clock):.3f} s in place, or {late_step(False, clock):.3f}")
