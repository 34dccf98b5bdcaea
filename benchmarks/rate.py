"""Multiple-choice extraction as a share of the processor's matrix-multiply rate."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.passes import LADDER, THREE_ROLES, OurRun, matrix_rate
from benchmarks.setting import open_model, processor, sample


def main(args: Namespace) -> None:
    torch.set_num_threads(args.cores)
    with TemporaryDirectory() as scratch:
        loader, layers = open_model(args.model, args.dtype, Path(scratch))
    model, items = loader.model, sample(args.source, args.questions)
    print(f"{processor()}, {args.cores} threads, {loader.device_name}, {loader.dtype}")
    before = matrix_rate(model)
    for name, role_set in (("three roles", THREE_ROLES), ("the ladder", LADDER)):
        run = OurRun(loader, items, layers, role_set)
        after = matrix_rate(model)
        rate, before = (before + after) / 2, after
        print(
            f"{name}: {run.seconds:.1f} s for {run.tokens_run} tokens ({run.distinct_tokens} "
            f"distinct), {run.useful_arithmetic(model) / run.seconds / rate:.0%} of "
            f"{rate / 1e9:.0f} GFLOP/s",
            flush=True,
        )
