"""Fulfils requests: loads the model at the first that is not cached, and stores every result."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from roleprobe.engine.batching.choice import WAYS, choose_way, shareable_length
from roleprobe.engine.batching.way import Way
from roleprobe.engine.cache import Cache
from roleprobe.engine.generation import write_alone, write_together
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.reply_progress import Reply
from roleprobe.engine.requests import Read, Reading, Write
from roleprobe.engine.settings import Extraction
from roleprobe.models.loading import Loader
from roleprobe.models.memory import BatchLimit, does_not_fit, fits

log = logging.getLogger(__name__)

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 2048


def token_limit(loader: Loader, settings: Extraction) -> BatchLimit:
    usual = GPU_BATCH_TOKENS if loader.on_gpu else CPU_BATCH_TOKENS
    return BatchLimit(usual if settings.batch_tokens == "auto" else settings.batch_tokens)


class RequestRunner:
    def __init__(
        self,
        loader: Loader,
        layers: Sequence[int],
        settings: Extraction,
        check_sample: Sequence[Sequence[Read]],
    ) -> None:
        self._cache_folder = settings.cache
        self._tokens = token_limit(loader, settings)
        self._rows = BatchLimit(settings.generation_batch)
        self._replies: list[Reply] = []
        self.way_name: str | None = None
        self.ready_at: float | None = None
        self.prompts_run = self.questions_run = 0
        self._loader, self._layers = loader, layers
        self._wanted_way, self._check_sample = settings.way, check_sample
        self._shareable = shareable_length(loader.config.get_text_config())

    @cached_property
    def cache(self) -> Cache:
        """Opening it reads every shard's keys. A caller that has it open already can set it."""
        loader = self._loader
        return Cache(self._cache_folder, loader.identity, loader.files.checkpoint.id, self._layers)

    @cached_property
    def way(self) -> Way:
        hooked = HookedModel(self._loader.model, self._layers)
        self.way_name = choose_way(hooked, self._wanted_way, self._check_sample)
        hooked.tokens_run, self.ready_at = 0, time.monotonic()
        return WAYS[self.way_name](hooked)

    @property
    def tokens_run(self) -> int:
        return self.way.hooked.tokens_run if self.way_name else 0

    @property
    def batch_tokens(self) -> int:
        return self._tokens.size

    @property
    def generation_batch(self) -> int:
        return self._rows.size

    def read(self, reads: Sequence[Read]) -> None:
        reads = [read for read in reads if not self._seen_while_writing(read)]
        shared = [read for read in reads if len(read.tokens) <= self._shareable]
        for batch in self.way.batches(shared, self.batch_tokens) if shared else ():
            if self._within_memory(batch, self._read_together, self._read_alone):
                self._tokens.fitted()
            else:
                self._tokens.ran_out(self.batch_tokens)
        for read in reads:
            if len(read.tokens) > self._shareable:
                self._alone(read, self._read_alone)

    def write(self, writes: Sequence[Write]) -> None:
        _ = self.way
        self._replies = []
        ordered = sorted(writes, key=lambda write: len(write.tokens))
        longest = len(ordered[-1].tokens) + max(write.most_new_tokens for write in writes)
        # Left padding is only trusted where prompts are known not to disturb each other.
        if self.way_name not in ("tree", "prefix_cache") or longest > self._shareable:
            for write in ordered:
                self._alone(write, self._write_alone)
            return
        while ordered:
            batch, ordered = ordered[: self.generation_batch], ordered[self.generation_batch :]
            if self._within_memory(batch, self._write_together, self._write_alone):
                self._rows.fitted()
            else:
                self._rows.ran_out(len(batch))

    def _seen_while_writing(self, read: Read) -> bool:
        reading = next(filter(None, (reply.reading(read) for reply in self._replies)), None)
        if reading:
            self.cache.put(read, reading)
        return reading is not None

    def _read_together(self, batch: Sequence[Read]) -> None:
        self._store(batch, self.way.run(batch))

    def _read_alone(self, read: Read) -> None:
        self._store([read], [self.way.hooked.read_alone(read)])

    def _store(self, reads: Sequence[Read], readings: Sequence[Reading]) -> None:
        for read, reading in zip(reads, readings, strict=True):
            self.cache.put(read, reading)
        self.prompts_run += len(reads)
        self.cache.shards.flush_if_due()

    def _write_together(self, batch: Sequence[Write]) -> None:
        # Some may have ended before memory ran out.
        if todo := [write for write in batch if self.cache.get(write) is None]:
            decode = self._loader.tokenizer.decode
            write_together(self.way, todo, decode, self._store_reply, self.batch_tokens)

    def _write_alone(self, write: Write) -> None:
        write_alone(self.way.hooked, write, self._loader.tokenizer.decode, self._store_reply)

    def _store_reply(self, reply: Reply) -> None:
        self.cache.put(reply.write, reply.written)
        self._replies.append(reply)
        self.prompts_run += 1
        self.cache.shards.flush_if_due()

    def _within_memory(
        self, batch: Sequence[Any], together: Callable[..., None], alone: Callable[..., None]
    ) -> bool:
        """Whether the batch fitted as it was. If not, it is done in halves."""
        if fits(lambda: together(batch)):
            return True
        self.way.forget()
        if len(batch) == 1:
            self._alone(batch[0], alone)
        else:
            log.info("Out of memory. Running these %d prompts in two halves.", len(batch))
            self._within_memory(batch[: len(batch) // 2], together, alone)
            self._within_memory(batch[len(batch) // 2 :], together, alone)
        return False

    def _alone(self, request: Read | Write, alone: Callable[..., None]) -> None:
        if not fits(lambda: alone(request)):
            raise does_not_fit(f"One prompt of {len(request.tokens)} tokens", self._loader.on_gpu)
