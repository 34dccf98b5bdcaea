"""The causal test's interventions, beside a plain hooked forward pass for each."""

import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from benchmarks.setting import open_model, processor, sample
from roleprobe.causal.cases import cases_of, ordered_items
from roleprobe.causal.continuation import CONTINUATIONS
from roleprobe.causal.steering.runner import SteeringRunner
from roleprobe.causal.steering.trials import Job, Push, Trial
from roleprobe.engine.hooked_model import blocks_of
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.extract import extract
from roleprobe.prompts.chat import Chat
from roleprobe.prompts.settings import RoleSet

# Four directions, each added, subtracted and erased.
PUSHES = 12


def main(args: Namespace) -> None:
    count = max(2, args.questions // 16)
    with TemporaryDirectory() as scratch:
        loader, _ = open_model(args.model, "auto", Path(scratch))
        depth = loader.config.num_hidden_layers
        layer = depth // 2
        found = extract(
            loader.model, sample(args.source, count), layers=[layer], tokenizer=loader.tokenizer
        )
        assert found.record is not None
        role_set, chat = RoleSet(**found.record["role_set"]), Chat(loader.tokenizer, None)
        cases = cases_of(ordered_items(found, 42), found, role_set, chat, CONTINUATIONS[0])
        states = found.layer("forced_answer", layer)[1]
        random = np.random.default_rng(0)
        pushes = [Push(random.permutation(states[0] - states[1])) for _ in range(PUSHES)]
        questions = [[t for own in case.trials.values() for t in own] for case in cases]
        runner = SteeringRunner(loader, [layer], Extraction(cache=Path(scratch)), questions[0][:1])
        # The check of the way is paid once a run, and is not timed.
        runner.states([Trial((0, 1), 1, (), ())])

        peer = AutoModelForCausalLM.from_pretrained(
            loader.files.folder, dtype=loader.model.dtype, device_map=loader.model.device
        )
        clock = time.perf_counter if loader.on_gpu else time.process_time
        ours = plain = error = 0.0
        for trials in questions:
            jobs = [(trial, push) for trial in trials for push in pushes]
            start = clock()
            outcomes = runner.outcomes({layer: jobs})[layer]
            middle = clock()
            expected = [_plain_doubt(peer, layer, job) for job in jobs]
            ours, plain = ours + middle - start, plain + clock() - middle
            error = max(error, *(abs(a.doubt - b) for a, b in zip(outcomes, expected, strict=True)))
    device = loader.device_name if loader.on_gpu else processor()
    print(f"{args.model}, {loader.dtype}, layer {layer} of {depth}, on {device}")
    print(f"{count} questions of {args.source}, 4 prompts each, {PUSHES} interventions a prompt")
    print(f"a plain hooked pass for each: {plain:.1f} s")
    print(f"roleprobe ({runner.way_name}): {ours:.1f} s, {plain / ours:.1f} times as fast")
    print(f"largest difference in an outcome: {error:.1e}")


@torch.inference_mode()
def _plain_doubt(model: Any, layer: int, job: Job) -> float:
    trial, push = job

    def add(_: Any, __: Any, hidden: torch.Tensor) -> None:
        hidden[0, trial.start :] += torch.as_tensor(push.direction).to(hidden)

    ids = torch.tensor([trial.tokens], device=model.device)
    with blocks_of(model, model.config.num_hidden_layers)[layer - 1].register_forward_hook(add):
        logits = model(ids, use_cache=False, logits_to_keep=1).logits[0]
    return trial.outcomes(logits, logits[0])[0].doubt
