"""Fulfils requests: loads the model at the first that is not cached, and stores every result."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from roleprobe.errors import UserError
from roleprobe.extraction.batching.choice import STRATEGIES, choose_strategy, shareable_length
from roleprobe.extraction.batching.strategy import BatchingStrategy
from roleprobe.extraction.cache import Cache
from roleprobe.extraction.generation import write_alone, write_together
from roleprobe.extraction.hooked_model import HookedModel
from roleprobe.extraction.loading import Loader
from roleprobe.extraction.requests import Read, Write, Written
from roleprobe.extraction.settings import Extraction

log = logging.getLogger(__name__)

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 2048


class RequestRunner:
    def __init__(
        self,
        loader: Loader,
        layers: Sequence[int],
        settings: Extraction,
        check_sample: Sequence[Sequence[Read]],
    ) -> None:
        self.cache = Cache(settings.cache, loader.identity, loader.files.checkpoint.id, layers)
        usual = GPU_BATCH_TOKENS if loader.on_gpu else CPU_BATCH_TOKENS
        self.batch_tokens = usual if settings.batch_tokens == "auto" else settings.batch_tokens
        self.generation_batch = settings.generation_batch
        self.strategy_name: str | None = None
        self.ready_at: float | None = None
        self.prompts_run = self.questions_run = 0
        self._loader, self._layers = loader, layers
        self._wanted_strategy, self._check_sample = settings.way, check_sample
        self._shareable = shareable_length(loader.config.get_text_config())

    @cached_property
    def strategy(self) -> BatchingStrategy:
        hooked = HookedModel(self._loader.model, self._layers)
        self.strategy_name = choose_strategy(hooked, self._wanted_strategy, self._check_sample)
        hooked.tokens_run, self.ready_at = 0, time.monotonic()
        return STRATEGIES[self.strategy_name](hooked)

    @property
    def tokens_run(self) -> int:
        return self.strategy.hooked.tokens_run if self.strategy_name else 0

    def read(self, reads: Sequence[Read]) -> None:
        shared = [read for read in reads if len(read.tokens) <= self._shareable]
        alone = [read for read in reads if len(read.tokens) > self._shareable]
        for strategy, members in (
            (self.strategy, shared),
            (BatchingStrategy(self.strategy.hooked), alone),
        ):
            for batch in strategy.batches(members, self.batch_tokens) if members else ():
                self._within_memory(
                    batch, lambda part, strategy=strategy: self._run(strategy, part)
                )

    def write(self, writes: Sequence[Write]) -> None:
        hooked = self.strategy.hooked
        ordered = sorted(writes, key=lambda write: len(write.tokens))
        longest = len(ordered[-1].tokens) + max(write.most_new_tokens for write in writes)
        # Left padding is only trusted where prompts are known not to disturb each other.
        batchable = self.strategy_name in ("tree", "prefix_cache") and longest <= self._shareable

        def generate(part: Sequence[Write]) -> None:
            if todo := [write for write in part if self.cache.get(write) is None]:
                writer = write_together if batchable else write_alone
                writer(hooked, todo, self._loader.tokenizer.decode, self._store_written)

        while ordered:
            size = self.generation_batch if batchable else 1
            batch, ordered = ordered[:size], ordered[size:]
            self._within_memory(batch, generate)

    def _run(self, strategy: BatchingStrategy, batch: Sequence[Read]) -> None:
        for read, reading in zip(batch, strategy.run(batch), strict=True):
            self.cache.put(read, reading)
        self.prompts_run += len(batch)
        self.cache.shards.flush_if_due()

    def _store_written(self, write: Write, written: Written) -> None:
        self.cache.put(write, written)
        self.prompts_run += 1
        self.cache.shards.flush_if_due()

    def _within_memory(self, batch: Sequence[Any], work: Callable[..., None]) -> None:
        try:
            return work(batch)
        except torch.OutOfMemoryError:
            # Retried outside this block, whose traceback still holds the pass's tensors.
            pass
        torch.cuda.empty_cache()
        if len(batch) == 1:
            raise UserError(
                f"One prompt of {len(batch[0].tokens)} tokens does not fit in memory. Give the "
                "job more GPUs with `extraction.gpus`, or set `quantization` for the model."
            )
        half = len(batch) // 2
        if isinstance(batch[0], Write):
            self.generation_batch = min(self.generation_batch, half)
        else:
            self.batch_tokens = max(1, self.batch_tokens // 2)
        log.warning("Out of memory. Going on with batches of half the size.")
        self._within_memory(batch[:half], work)
        return self._within_memory(batch[half:], work)
