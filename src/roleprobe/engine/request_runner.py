"""Fulfils requests: loads the model at the first that is not cached, and stores every result."""

import time
from collections.abc import Sequence
from functools import cached_property

from roleprobe.engine.batching.agreement import WAYS
from roleprobe.engine.batching.choice import choose_way, writes_together
from roleprobe.engine.batching.proof import Proof
from roleprobe.engine.batching.way import Way
from roleprobe.engine.cache import Cache
from roleprobe.engine.halving import by_itself, within_memory
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.readings import Launched
from roleprobe.engine.requests import Read, Reading, Request, Write, Written
from roleprobe.engine.settings import Extraction
from roleprobe.engine.writing.local import LocalWriter
from roleprobe.engine.writing.served import ServedReplies
from roleprobe.models.loading import Loader
from roleprobe.models.memory import BatchLimit
from roleprobe.models.shape import shareable_length

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 4096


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
        self.served: ServedReplies | None = None
        self.way_name: str | None = None
        self.why_slow: str | None = None
        self.ready_at: float | None = None
        self.prompts_run = self.questions_run = 0
        self._loader, self._layers = loader, layers
        self._under_way: list[tuple[Sequence[Read], Launched]] = []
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
        self._proof = proof = Proof(hooked, self._cache_folder)
        choice = choose_way(hooked, proof, self._wanted_way, self._check_sample)
        self.way_name, self.why_slow = choice
        hooked.tokens_run, self.ready_at = 0, time.monotonic()
        return WAYS[choice.way](hooked)

    @cached_property
    def local_writer(self) -> LocalWriter:
        way, decode = self.way, self._loader.decode
        shareable = self._shareable if writes_together(self._proof, str(self.way_name)) else 0
        return LocalWriter(way, decode, self._rows, self._tokens, shareable)

    @property
    def tokens_run(self) -> int:
        return self.way.hooked.tokens_run if self.way_name else 0

    @property
    def batch_tokens(self) -> int:
        return self._tokens.size

    @property
    def generation_batch(self) -> int:
        return self._rows.size

    def found(self, request: Request) -> Reading | Written | None:
        if self.served and isinstance(request, Write) and request.served:
            written = self.served.found(request)
            assert written, "A server's replies are all written before any is read."
            return written
        return self.cache.get(request)

    def read(self, reads: Sequence[Read]) -> None:
        """Where the way overlaps, these are only launched, and the next call stores them."""
        earlier, self._under_way = self._under_way, []
        coming = {read for batch, _ in earlier for read in batch}
        try:
            self._launch([read for read in reads if read not in coming])
        finally:
            for batch, launched in earlier:
                self._store(batch, launched())

    def finish(self) -> None:
        """Put all that was computed on disk."""
        try:
            self.read([])
        finally:
            self.cache.shards.flush()

    def write(self, writes: Sequence[Write]) -> None:
        self.local_writer.write(writes, self._store_reply)

    def _launch(self, reads: Sequence[Read]) -> None:
        # A study that writes nothing needs no writer, nor its proof.
        if "local_writer" in vars(self):
            reads = [read for read in reads if not self._seen_while_writing(read)]
        shared = [read for read in reads if len(read.tokens) <= self._shareable]
        for batch in self.way.batches(shared, self.batch_tokens) if shared else ():
            if within_memory(self.way, batch, self._read_together, self._read_alone):
                self._tokens.fitted()
            else:
                self._tokens.ran_out(self.batch_tokens)
        for read in reads:
            if len(read.tokens) > self._shareable:
                by_itself(self.way, read, self._read_alone)

    def _seen_while_writing(self, read: Read) -> bool:
        reading = self.local_writer.seen(read)
        if reading:
            self.cache.put(read, reading)
        return reading is not None

    def _read_together(self, batch: Sequence[Read]) -> None:
        if self.way.overlaps:
            self._under_way.append((batch, self.way.launch(batch)))
        else:
            self._store(batch, self.way.run(batch))

    def _read_alone(self, read: Read) -> None:
        self._store([read], [self.way.hooked.read_alone(read)])

    def _store(self, reads: Sequence[Read], readings: Sequence[Reading]) -> None:
        for read, reading in zip(reads, readings, strict=True):
            self.cache.put(read, reading)
        self.prompts_run += len(reads)
        self.cache.shards.flush_if_due()

    def _store_reply(self, write: Write, written: Written) -> None:
        self.cache.put(write, written)
        self.prompts_run += 1
        self.cache.shards.flush_if_due()
