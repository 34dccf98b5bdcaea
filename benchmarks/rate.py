"""Multiple-choice extraction as a share of the processor's matrix-multiply rate."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.passes import LADDER, THREE_ROLES, OurRun, clock, matrix_rate
from benchmarks.setting import open_model, processor, sample

SIDE, BLOCKS_APART = 2048, 8


def main(args: Namespace) -> None:
    torch.set_num_threads(args.cores)
    with TemporaryDirectory() as scratch:
        loader, layers = open_model(args.model, args.dtype, Path(scratch))
    model, items = loader.model, sample(args.source, args.questions)
    print(f"{processor()}, {args.cores} threads, {loader.device_name}, {loader.dtype}")
    square, products = torch.randn(SIDE, SIDE, dtype=model.dtype, device=model.device), []

    def time_a_product(*_) -> None:
        started = clock()
        torch.nn.functional.linear(square, square)
        products.append((started, clock() - started))

    # A shared machine's speed drifts within seconds, so it is also sampled inside each pass.
    for block in model.get_decoder().layers[::BLOCKS_APART]:
        block.register_forward_pre_hook(time_a_product)
    for name, role_set in (("three roles", THREE_ROLES), ("the ladder", LADDER)):
        run = OurRun(loader, items, layers, role_set)
        inside = [seconds for started, seconds in products if started > run.checked_at]
        seconds = run.seconds - sum(inside)
        speed = run.useful_arithmetic(model) / seconds
        best, meanwhile = matrix_rate(model), 2 * SIDE**3 * len(inside) / sum(inside)
        print(
            f"{name}: {seconds:.1f} s, {run.tokens_run} tokens ({run.distinct_tokens} distinct); "
            f"{speed / best:.0%} of the best rate just after ({best / 1e9:.0f} GFLOP/s), "
            f"{speed / meanwhile:.0%} of the mean rate meanwhile ({meanwhile / 1e9:.0f})",
            flush=True,
        )
