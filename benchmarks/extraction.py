"""A question's three prompts, extracted by roleprobe and by its peers."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

from benchmarks.setting import open_model, processor, sample
from roleprobe.extraction.session import Session
from roleprobe.extraction.settings import Extraction
from roleprobe.prompts.settings import Cast, Prompts

BATCH = 8
Extractor = Callable[[list[str]], torch.Tensor]
"""From prompts to their last tokens' states: prompts by layers by width."""


def hooked(model, tokenizer, layers) -> Extractor:
    def extract(prompts):
        inputs = tokenizer(prompts, return_tensors="pt", padding=True, add_special_tokens=False)
        kept, last = [], inputs["attention_mask"].sum(1) - 1
        with ExitStack() as hooks:
            for layer in layers:
                block = model.get_decoder().layers[layer - 1]
                hooks.enter_context(block.register_forward_hook(lambda *call: kept.append(call[2])))
            model(**inputs.to(model.device), logits_to_keep=1, use_cache=False)
        return torch.stack([states[range(len(prompts)), last] for states in kept], 1)

    return extract


def with_lmprobe(folder, model, layers) -> Extractor:
    from lmprobe.extraction import ActivationExtractor

    blocks = [layer - 1 for layer in layers]
    extractor = ActivationExtractor(str(folder), str(model.device), blocks, dtype=model.dtype)

    def extract(prompts):
        states, mask = extractor.extract_batch(prompts, blocks)
        last = mask.cumsum(1).argmax(1).to(states.device)
        return states[range(len(prompts)), last].unflatten(1, (len(layers), -1))

    return extract


def with_nnsight(folder, model, layers) -> Extractor:
    from nnsight import TransformersModel

    traced = TransformersModel(
        str(folder), task="text-generation", dispatch=True, dtype=model.dtype, device=model.device
    )

    def extract(prompts):
        kept = []
        with traced.trace(prompts, logits_to_keep=1, use_cache=False):
            for layer in layers:
                kept.append(traced.model.layers[layer - 1].output[:, -1].save())
        return torch.stack(kept, 1)

    return extract


@torch.no_grad()
def time_peer(extract: Extractor, prompts: list[str], lengths: list[int], size: int):
    extract(prompts[:1])
    order = np.argsort(lengths)
    started = time.perf_counter()
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    found = torch.cat([extract([prompts[i] for i in batch]).float().cpu() for batch in batches])
    return time.perf_counter() - started, found.numpy()[np.argsort(order)]


def matrix_rate(model) -> float:
    """The best FLOP/s of a few large square products."""
    square, times = torch.randn(3072, 3072, dtype=model.dtype, device=model.device), []
    for _ in range(5):
        started = time.perf_counter()
        (square @ square)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * len(square) ** 3 / min(times)


def main(args: Namespace) -> None:
    torch.set_num_threads(args.cores)
    with TemporaryDirectory() as scratch:
        loader, layers = open_model(args.model, "auto", Path(scratch))
        model, items = loader.model, sample(args.source, args.questions)
        cast = Cast(system=None, roles=Cast.of(Prompts()).roles[:2])
        started = time.perf_counter()
        session = Session(loader, cast, items, layers, ["before_answer"], Extraction(cache=scratch))
        prepared = time.perf_counter()
        _ = session.engine.way
        checked = time.perf_counter()
        rows = [row for found in session.rows() for own in found.values() for row in own]
        seconds = time.perf_counter() - checked + prepared - started

    ours = np.array([row.states["before_answer"] for row in rows])
    prompts, lengths = ([row.columns[name] for row in rows] for name in ("prompt", "prompt_length"))
    loader.tokenizer.padding_side = "right"
    plain = hooked(model, loader.tokenizer, layers)
    peers = {"one prompt at a time": (lambda: plain, 1), "padded batches": (lambda: plain, BATCH)}
    for name, make in (("lmprobe", with_lmprobe), ("nnsight", with_nnsight)):
        if find_spec(name):
            peers[name] = (lambda make=make: make(loader.files.folder, model, layers), BATCH)
    records = [{"way": "roleprobe", "seconds": seconds, "times roleprobe's": 1.0, "error": "-"}]
    for name, (make, size) in peers.items():
        taken, found = time_peer(make(), prompts, lengths, size)
        error = (np.linalg.norm(found - ours, axis=2) / np.linalg.norm(found, axis=2)).max()
        assert error < (1e-4 if loader.dtype == "float32" else 0.1), f"{name} differs by {error}"
        records.append(
            {
                "way": name,
                "seconds": taken,
                "times roleprobe's": taken / seconds,
                "error": f"{error:.0e}",
            }
        )

    distinct = len(
        {
            r.columns["token_ids"][:end]
            for r in rows
            for end in range(1, r.columns["prompt_length"] + 1)
        }
    )
    weights = sum(p.numel() for p in model.get_decoder().layers.parameters() if p.ndim == 2)
    useful = 2 * (weights * distinct + model.get_output_embeddings().weight.numel() * len(rows))
    rate = matrix_rate(model)
    print(f"{processor()}, {args.cores} threads, {loader.device_name}, {loader.dtype}")
    print(pd.DataFrame(records).round(2).to_string(index=False))
    print(
        f"tokens: {sum(lengths)} in all prompts, {distinct} distinct, "
        f"{session.engine.tokens_run} run"
    )
    print(f"the check before extraction, once a job: {checked - prepared:.1f} s")
    print(f"useful arithmetic: {useful / seconds / rate:.0%} of {rate / 1e9:.0f} GFLOP/s")
