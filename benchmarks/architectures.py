"""Every causal architecture of transformers, small and random, against plain forward passes."""

import logging
import signal
import time
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from roleprobe.engine.batching.miniature import Lengths, miniature
from roleprobe.engine.batching.proof import told
from roleprobe.engine.request_runner import RequestRunner
from roleprobe.engine.requests import Read, Write
from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.models.loaded_model import LoadedModel
from roleprobe.models.settings import Checkpoint

MODEL_TYPES = sorted(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
# Not the proof's own, and with prompts that are longer than any that it tries.
LENGTHS = Lengths(window=32, rescaled_past=80, context=128)
# Their `hidden_states` start with the first block's output.
WITHOUT_EMBEDDINGS = ("mamba", "falcon_mamba", "rwkv")
INDEXER = {"indexer_n_heads": 16, "indexer_kv_heads": 1, "indexer_head_dim": 256}
INDEXER |= {"indexer_budget": 64, "indexer_compress_ratio": 4}
# What the default configs leave unset.
NEEDED = {
    **{name: {"head_dim": 128} for name in ("ministral", "hunyuan_v1_dense", "hunyuan_v1_moe")},
    "bamba": {"attn_layer_indices": [9, 18, 27]},
    "dbrx": {"d_model": 2048, "attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0}},
    "deepseek_v2": {"num_experts_per_tok": 6},
    "dots1": {"n_shared_experts": 2, "n_routed_experts": 128, "num_experts_per_tok": 6},
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"] * 16},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 16},
    "nemotron": {"num_key_value_heads": 8},
    "qwen4_exp": {"text_config": INDEXER},
    "qwen4_exp_text": INDEXER,
}
TOLERANCE, MOST_SECONDS = 2e-4, 60


class Outcome(NamedTuple):
    way: str
    """Or `refused`, `not built`, `WRONG`."""
    note: str = ""
    error: float = 0
    seconds: float = 0
    """Processor time of the choice of a way, for reading and for replies."""


class Letters:
    """All that the engine needs of a tokenizer."""

    chat_template = None

    def decode(self, tokens, **_):
        return "a" * len(tokens)


def small_model(model_type, **changes):
    config = transformers.AutoConfig.for_model(model_type, **NEEDED.get(model_type, {}) | changes)
    kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    # As `AutoModelForCausalLM` takes the text side of a multimodal config.
    is_text_only = kind.config_class is config.sub_configs.get("text_config")
    return miniature(kind, config.get_text_config() if is_text_only else config, LENGTHS)


@torch.no_grad()
def plain_states(model, tokens):
    """By layer and token. The last layer is left out, which transformers gives after the norm."""
    output = model(input_ids=torch.tensor([tokens]), output_hidden_states=True, use_cache=False)
    depth = model.config.get_text_config().num_hidden_layers
    states = output.hidden_states[:depth]
    layers = states[:-1] if model.config.model_type in WITHOUT_EMBEDDINGS else states[1:]
    if hasattr(model.config.get_text_config(), "altup_num_inputs"):
        layers = [state.movedim(0, 2) for state in layers]
    return torch.stack([state.flatten(2)[0] for state in layers]).numpy(), output.logits[0, -1]


def walked(model_type, **changes):
    try:
        model = small_model(model_type, **changes)
        plain_states(model, [30, 31, 32])
    except UserError as refusal:
        return Outcome("refused", str(refusal))
    except Exception as failure:
        return Outcome("not built", told(failure))
    with TemporaryDirectory() as cache:
        try:
            return _compared(model, Path(cache))
        except UserError as refusal:
            return Outcome("refused", str(refusal))


def _compared(model, cache):
    random = Random(1)
    head, *stems = (tuple(random.choices(range(40, 99), k=n)) for n in (6, 3, 70))
    prompts = [head + s + tuple(random.choices(range(40, 99), k=n)) for s in stems for n in (2, 9)]
    reads = [Read(prompt, 2, (30,)) for prompt in prompts]
    loader = LoadedModel(model, Letters(), Checkpoint(id="small"), kind=None)
    layers = range(1, model.config.get_text_config().num_hidden_layers + 1)
    # The job's own check sees only short prompts, so all rests on the proof.
    runner = RequestRunner(loader, layers, Extraction(cache=cache), [reads[:1]])
    started = time.process_time()
    writer = runner.local_writer
    seconds = time.process_time() - started
    runner.read(reads)
    together = writer._shareable > 0
    if together:
        writes = [Write(p, 0, n, (), False, "", "", (), ()) for n, p in enumerate(prompts[1:3], 3)]
        runner.write(writes)
        replies = [Read(w.tokens + tuple(runner.found(w).answer), 3) for w in writes]
        runner.read(replies)
        reads += replies
    error = max(_error(model, read, runner.found(read)) for read in reads)
    runner.cache.shards.flush()
    way = runner.way_name + ("" if together else ", replies one at a time")
    return Outcome(way if error < TOLERANCE else "WRONG", runner.why_slow or "", error, seconds)


def _error(model, read, found):
    states, logits = plain_states(model, read.tokens)
    expected = states[:, -read.span :].mean(1)
    distance = np.linalg.norm(found.states[:-1] - expected, axis=1)
    error = float((distance / np.linalg.norm(expected, axis=1)).max())
    if read.scored:
        odds = logits.softmax(-1)[read.scored[0]].item()
        error = max(error, abs(found.next_token.probabilities[0] - odds))
    return error


def main(args: Namespace, model_types=MODEL_TYPES) -> None:
    class TooSlow(BaseException):
        pass

    def stop(*_):
        raise TooSlow

    logging.disable()
    signal.signal(signal.SIGPROF, stop)
    ways = defaultdict(list)
    for model_type in model_types:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            found = walked(model_type)
        except TooSlow:
            found = Outcome("too slow")
        except Exception as failure:
            found = Outcome("FAILED", told(failure))
        ways[found.way].append(model_type)
        figures = f"{found.error:.0e}, {found.seconds:.1f} s"
        print(f"{model_type}: {found.way} ({figures}) {found.note}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"\ntransformers {transformers.__version__}")
    for way, names in sorted(ways.items()):
        print(f"{way}, {len(names)}: {' '.join(names)}")
