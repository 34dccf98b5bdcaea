"""A question's three prompts, extracted by roleprobe and by its peers."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

from benchmarks.passes import THREE_ROLES, OurRun, clock, worst_error
from benchmarks.setting import open_model, processor, sample
from roleprobe.prompts.settings import RoleSet

BATCH = 8
TWO_ROLES = RoleSet(system=None, roles=THREE_ROLES.roles[:2])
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
    started = clock()
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    found = torch.cat([extract([prompts[i] for i in batch]).float().cpu() for batch in batches])
    return clock() - started, found.numpy()[np.argsort(order)]


def main(args: Namespace) -> None:
    torch.set_num_threads(args.cores)
    with TemporaryDirectory() as scratch:
        loader, layers = open_model(args.model, "auto", Path(scratch))
    model, items = loader.model, sample(args.source, args.questions)
    runs = [OurRun(loader, items, layers, TWO_ROLES)]
    rows, ours = runs[0].rows, runs[0].states
    prompts, lengths = ([row.columns[name] for row in rows] for name in ("prompt", "prompt_length"))

    loader.tokenizer.padding_side = "right"
    plain = hooked(model, loader.tokenizer, layers)
    peers = {"one prompt at a time": (lambda: plain, 1), "padded batches": (lambda: plain, BATCH)}
    for name, make in (("lmprobe", with_lmprobe), ("nnsight", with_nnsight)):
        if find_spec(name):
            peers[name] = (lambda make=make: make(loader.files.folder, model, layers), BATCH)
    records = []
    for name, (make, size) in peers.items():
        taken, found = time_peer(make(), prompts, lengths, size)
        error = worst_error(ours, found)
        assert error < (1e-4 if loader.dtype == "float32" else 0.1), f"{name} differs by {error}"
        # A shared machine's speed drifts, so each peer is set against our runs on both sides.
        runs.append(OurRun(loader, items, layers, TWO_ROLES))
        beside = (runs[-2].seconds + runs[-1].seconds) / 2
        records.append((name, taken, beside, taken / beside, f"{error:.0e}"))

    distinct = runs[0].distinct_tokens
    table = pd.DataFrame(records, columns=["peer", "seconds", "roleprobe's", "ratio", "error"])
    print(f"{processor()}, {args.cores} threads, {loader.device_name}, {loader.dtype}")
    print(table.round(2).to_string(index=False))
    print(f"tokens: {sum(lengths)} in all prompts, {distinct} distinct, {runs[0].tokens_run} run")
    print(f"the check before extraction, once a job: {runs[-1].check_seconds:.1f} s")
