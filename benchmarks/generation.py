"""Open answers, beside batched `generate` followed by a hooked, padded pass."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmarks.passes import THREE_ROLES, OurRun, clock, padded_batches, worst_error
from benchmarks.setting import open_model, processor, sample
from roleprobe.engine.settings import Extraction

READ_BATCH = 16


@torch.inference_mode()
def batched_generate(loader, prompts, budget) -> list[list[int]]:
    """Length-sorted, in batches of roleprobe's size. A row ends where roleprobe's would."""
    model, tokenizer, size = loader.model, loader.tokenizer, Extraction().generation_batch
    order, replies = sorted(range(len(prompts)), key=lambda n: len(prompts[n])), {}
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        inputs = tokenizer.pad(
            {"input_ids": [list(prompts[n]) for n in batch]},
            padding_side="left",
            return_tensors="pt",
        ).to(model.device)
        width = inputs["input_ids"].shape[1]

        def line_ended(ids, *_, width=width, **__):
            texts = tokenizer.batch_decode(ids[:, width:])
            return torch.tensor(["\n" in text.lstrip() for text in texts], device=ids.device)

        written = model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=budget,
            eos_token_id=list(loader.stop_tokens),
            stopping_criteria=[line_ended],
        )
        replies |= zip(batch, written[:, width:].tolist(), strict=True)
    return [replies[n] for n in range(len(prompts))]


def main(args: Namespace) -> None:
    torch.set_num_threads(args.cores)
    with TemporaryDirectory() as scratch:
        loader, layers = open_model(args.model, args.dtype, Path(scratch))
    items = sample("facts_open", args.questions)
    print(f"{processor()}, {args.cores} threads, {loader.device_name}, {loader.dtype}")
    run = OurRun(loader, items, layers, THREE_ROLES)
    own = [row.columns for row in run.by_role["generator"]]
    answers = [list(row["answer_token_ids"]) for row in own]
    print(
        f"roleprobe: {run.seconds:.1f} s for {run.tokens_run} tokens ({run.distinct_tokens} "
        f"distinct before the answers, and {sum(map(len, answers))} in them)",
        flush=True,
    )

    started, budget = clock(), THREE_ROLES.roles[0].answer_tokens
    replies = batched_generate(loader, [row["token_ids"] for row in own], budget)
    writing = clock() - started
    same = sum(reply[: len(ours)] == ours for reply, ours in zip(replies, answers, strict=True))
    print(f"`generate`: {writing:.1f} s; {same} of {len(own)} replies are the same", flush=True)

    started = clock()
    error = worst_error(run.states, padded_batches(loader.model, layers, run.reads, READ_BATCH))
    reading = clock() - started
    print(f"the padded pass: {reading:.1f} s; all states within {error:.0e}")
    print(f"together {(writing + reading) / run.seconds:.2f} times roleprobe's time")
