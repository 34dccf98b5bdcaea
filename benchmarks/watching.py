"""What watching adds to the time of `generate`: on a card, for a random model of the 8B shape."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.passes import clock
from benchmarks.random_llama import LLAMA_8B, TINY, made_up_items, random_llama
from roleprobe import Monitor, Question, extract, load_questions
from roleprobe.monitor.format import write_monitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis

REPLY_TOKENS, BATCH, ROUNDS = 32, 8, 5


def main(args: Namespace) -> None:
    with TemporaryDirectory() as folder:
        if args.tiny or torch.cuda.is_available():
            loader = random_llama(TINY if args.tiny else LLAMA_8B, Path(folder))
            model, tokenizer = loader.model, loader.tokenizer
            tokenizer.pad_token = "<|end|>"
            texts = [item.question.text for item in made_up_items(100)[:BATCH]]
        else:
            model = AutoModelForCausalLM.from_pretrained(args.model, dtype="float32")
            tokenizer = AutoTokenizer.from_pretrained(args.model)
            texts = [question.text for question in load_questions("facts_open", questions=BATCH)]
        monitor = any_monitor(model, tokenizer, Path(folder, "monitor"))
    prompts = [monitor.prompt(text) for text in texts]
    keys = {"padding": True, "padding_side": "left", "add_special_tokens": False}
    inputs = tokenizer(prompts, return_tensors="pt", **keys).to(model.device)

    def plain() -> torch.Tensor:
        # No reply ends by itself, so the monitor needs its one more step.
        lengths = {"min_new_tokens": REPLY_TOKENS, "max_new_tokens": REPLY_TOKENS}
        return model.generate(**inputs, **lengths, do_sample=False)

    def watched() -> torch.Tensor:
        with monitor.watch() as scores:
            output = plain()
        assert len(scores) == BATCH
        return output

    def seconds(run) -> float:
        started = clock()
        run()
        return clock() - started

    assert watched().equal(plain())
    before, ratios = seconds(plain), []
    for _ in range(ROUNDS):
        ours, after = seconds(watched), seconds(plain)
        ratios.append(2 * ours / (before + after))
        before = after
    low, middle, high = np.quantile(ratios, (0, 0.5, 1)) - 1
    print(
        f"{BATCH} replies of {REPLY_TOKENS} tokens to prompts of {inputs.input_ids.shape[1]}, on "
        f"{model.device}: {before:.2f} s. Watching adds {middle:.1%} (median of {len(ratios)} "
        f"rounds, from {low:.1%} to {high:.1%})."
    )


def any_monitor(model, tokenizer, folder: Path) -> Monitor:
    """From a study of a few one-word questions, whose grades mean nothing."""
    asked = [Question(f"{n}?", response="a", correct=n % 2 == 0) for n in range(12)]
    middle = model.config.num_hidden_layers // 2
    found = extract(model, asked, layers=[middle], tokenizer=tokenizer)
    settings = {
        "monitoring": Monitoring(false_alarm_rate=0.5),
        "resampling": Bootstrap(resamples=20),
    }
    write_monitor(Analysis(found, Probing(folds=3, C=0.1), **settings).answer_monitor, folder)
    return Monitor(folder, model, tokenizer=tokenizer)
