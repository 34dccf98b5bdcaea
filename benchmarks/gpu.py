"""The paper's forward passes on a card, with nothing to download."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.passes import (
    LADDER,
    THREE_ROLES,
    OurRun,
    clock,
    matrix_rate,
    padded_batches,
    worst_error,
)
from benchmarks.random_llama import LLAMA_8B, TINY, made_up_items, random_llama
from roleprobe.engine.batching.agreement import EXACT_TOLERANCE, WAYS
from roleprobe.models.describe import chosen_layers
from roleprobe.models.settings import Model

QUESTIONS, CHECKED_QUESTIONS = 2500, 12
PEER_BATCHES = (16, 64)
BATCH_TOKENS, TUNING_QUESTIONS = (2048, 4096, 8192), 500


def main(args: Namespace) -> None:
    if not (args.tiny or torch.cuda.is_available()):
        raise SystemExit("torch finds no GPU. `--tiny` runs a small version on the CPU.")
    with TemporaryDirectory() as folder:
        loader = random_llama(TINY if args.tiny else LLAMA_8B, Path(folder))
        layers = chosen_layers(Model(name="m", id="m"), loader.config.num_hidden_layers)
        items = made_up_items(QUESTIONS)[: 3 if args.tiny else None]
        print(f"{loader.device_name}, {loader.dtype}, torch {torch.__version__}")
        check_ways(loader, items[:CHECKED_QUESTIONS], layers)
        rate = matrix_rate(loader.model, 64 if args.tiny else 0)
        print(f"matrix-multiply rate: {rate / 1e12:.3g} TFLOP/s")
        try_batch_sizes(loader, items[:TUNING_QUESTIONS], layers)
        for role_set in (THREE_ROLES, LADDER):
            time_study(loader, items, layers, role_set, rate)


def tolerance(loader) -> float:
    """In bfloat16, two runs of prompts alone differ by up to 0.055."""
    return EXACT_TOLERANCE if loader.dtype == "float32" else 0.12


def check_ways(loader, items, layers) -> None:
    for way in WAYS:
        run = OurRun(loader, items, layers, THREE_ROLES, way=way)
        error = worst_error(run.states, padded_batches(loader.model, layers, run.reads, 1))
        print(f"{way}: within {error:.1e} of prompts run alone", flush=True)
        assert run.way == way and error < tolerance(loader), f"{way} fails; {run.way} was used"


def try_batch_sizes(loader, items, layers) -> None:
    for size in BATCH_TOKENS:
        run = OurRun(loader, items, layers, THREE_ROLES, batch_tokens=size)
        print(f"batch_tokens {size}: {run.tokens_run / run.seconds:,.0f} a second", flush=True)


def time_study(loader, items, layers, role_set, rate) -> None:
    model = loader.model
    if loader.on_gpu:
        torch.cuda.reset_peak_memory_stats()
    run = OurRun(loader, items, layers, role_set)
    memory = (
        f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB on the card" if loader.on_gpu else ""
    )
    print(
        f"{len(role_set.roles)} roles, {len(items)} questions: {run.seconds:.1f} s ({run.way}), "
        f"and {run.check_seconds:.1f} s for the check; {run.tokens_run} tokens run of "
        f"{run.distinct_tokens} distinct, {run.tokens_run / run.seconds:,.0f} a second; useful "
        f"arithmetic {run.useful_arithmetic(model) / run.seconds / rate:.0%} of the rate{memory}",
        flush=True,
    )

    def peer(reads, size) -> tuple[float, np.ndarray]:
        started = clock()
        states = padded_batches(model, layers, reads, size)
        return clock() - started, states

    size = min(PEER_BATCHES, key=lambda size: peer(run.reads[::7], size)[0])
    seconds, states = peer(run.reads, size)
    error = worst_error(run.states, states)
    print(
        f"  padded batches of {size}: {seconds:.1f} s, {seconds / run.seconds:.2f} times as long; "
        f"all states within {error:.1e}",
        flush=True,
    )
    assert error < tolerance(loader)
