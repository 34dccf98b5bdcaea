"""A timed run of roleprobe, padded batches to set beside it, and the arithmetic that both need."""

import time
from bisect import bisect_left
from contextlib import ExitStack, nullcontext
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.nn.attention import sdpa_kernel

from roleprobe.engine.batching.padded import rows_of
from roleprobe.engine.batching.trie import Trie
from roleprobe.engine.cpu_kernels import CpuKernels
from roleprobe.engine.hooked_model import GPU_ATTENTION
from roleprobe.engine.requests import Read
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.prompts.settings import Prompts, RoleSet

READOUT = "before_answer"
# The same work for every model, also a random one, which never writes a letter.
PROMPTS = Prompts.model_validate(
    {"generator": {"forced_choice": True}, "verifier": {"prefill": ""}}
)
THREE_ROLES, LADDER = RoleSet.of(PROMPTS), RoleSet.of(PROMPTS, ladder=True)


def clock() -> float:
    """On one thread of a CPU, processor time, which other work on the machine moves less."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()
    return time.perf_counter()


class OurRun:
    """From an empty cache. Rendering and storing are timed, and the check apart."""

    def __init__(self, loader, items, layers, role_set, readout=READOUT, **settings) -> None:
        with TemporaryDirectory() as cache:
            started = clock()
            runner = QuestionRunner(
                loader, role_set, items, layers, [readout], Extraction(cache=cache, **settings)
            )
            prepared = clock()
            _ = runner.request_runner.way
            self.checked_at = clock()
            self.check_seconds = self.checked_at - prepared
            self.by_role = {role: [] for role in role_set.names}
            for found in runner.rows():
                for role, own in found.items():
                    self.by_role[role] += own
            self.seconds = clock() - started - self.check_seconds
        self.rows = [row for own in self.by_role.values() for row in own]
        self.tokens_run = runner.request_runner.tokens_run
        self.way = runner.request_runner.way_name
        self.reads = [_read_of(row.columns, readout) for row in self.rows]
        self.states = np.array([row.states[readout] for row in self.rows])

    def useful_arithmetic(self, model) -> int:
        """In the weight matrices, on distinct tokens. The last MLP and the head only where used."""

        def weights(module) -> int:
            linear = (m for m in module.modules() if isinstance(m, torch.nn.Linear))
            return sum(m.in_features * m.out_features for m in linear)

        blocks = model.get_decoder().layers
        last, head = weights(blocks[-1].mlp), weights(model.get_output_embeddings())
        scored = {row.columns["token_ids"] for row in self.rows}
        everywhere = (weights(blocks) - last) * self.distinct_tokens
        return 2 * (everywhere + last * len(set(self.reads)) + head * len(scored))

    @property
    def distinct_tokens(self) -> int:
        before_answers = [row.columns["token_ids"] for row in self.rows]
        return len(Trie(before_answers + [read.tokens for read in self.reads]).tokens)


def _read_of(columns, readout) -> Read:
    whole = columns["token_ids"] + columns["answer_token_ids"]
    if columns["read_at"] is not None:
        return Read(whole[: columns["read_at"] + 1])
    return Read(columns["token_ids"] if readout == READOUT else whole)


@torch.inference_mode()
def padded_batches(model, layers, reads, size) -> np.ndarray:
    """Hooks on length-sorted batches. A prompt that starts another is read in that one's pass."""
    rows, found = rows_of(reads), {}
    read_in = {row: set() for row in rows}
    for read in reads:
        read_in[rows[bisect_left(rows, read.tokens)]].add(read.tokens)
    rows.sort(key=len)
    for start in range(0, len(rows), size):
        batch, kept = rows[start : start + size], []
        width = len(batch[-1])
        places = {
            tokens: number * width + len(tokens) - 1
            for number, row in enumerate(batch)
            for tokens in read_in[row]
        }
        ids = torch.tensor([row + row[-1:] * (width - len(row)) for row in batch])
        index = torch.tensor(list(places.values()), device=model.device)

        def keep(_, __, output, kept=kept, index=index):
            kept.append(output.flatten(0, 1)[index])

        with ExitStack() as hooks:
            # As in roleprobe: on a card, cuDNN would plan each batch's shape anew.
            hooks.enter_context(sdpa_kernel(GPU_ATTENTION))
            for layer in layers:
                block = model.get_decoder().layers[layer - 1]
                hooks.enter_context(block.register_forward_hook(keep))
            model(ids.to(model.device), logits_to_keep=1, use_cache=False)
        found |= zip(places, torch.stack(kept, 1).float().cpu().numpy(), strict=True)
    return np.array([found[read.tokens] for read in reads])


def worst_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(
        (np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)).max()
    )


def matrix_rate(model, side: int = 0) -> float:
    """The best FLOP/s of a few large square products, by torch's kernel or by ours."""
    on_cpu = model.device.type == "cpu"
    side, repeats = side or (3072 if on_cpu else 8192), 1 if on_cpu else 50
    square, times = torch.randn(side, side, dtype=model.dtype, device=model.device), []
    for kernels in [nullcontext, CpuKernels if on_cpu else nullcontext] * 2:
        started = clock()
        with kernels():
            for _ in range(repeats):
                torch.nn.functional.linear(square, square)
        times.append(clock() - started)
    return 2 * side**3 * repeats / min(times)
