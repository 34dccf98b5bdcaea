"""Reads replies that exist already, each in one forward pass."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from roleprobe.engine.batching.padded import read_padded, rows_of
from roleprobe.engine.batching.proof import Proof, reading
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.request_runner import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS
from roleprobe.engine.requests import Read, Reading
from roleprobe.extraction.answer_columns import chosen_word
from roleprobe.extraction.given_replies import GivenReply
from roleprobe.extraction.readouts import read_of
from roleprobe.extraction.replies import Row
from roleprobe.models.memory import does_not_fit, fits
from roleprobe.models.shape import shareable_length
from roleprobe.prompts.chat import Chat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReplyReader:
    hooked: HookedModel
    chat: Chat
    readout: str
    answer_budget: int
    """How many of an answer's tokens make up its confidence."""

    def rows(self, replies: Iterable[GivenReply]) -> Iterator[Row]:
        """In order, as each batch ends."""
        for batch in self._batches(replies):
            yield from self._read(batch)

    def state_read(self, reply: GivenReply) -> Read:
        return read_of(self.readout, reply.transcript)

    def row(self, reply: GivenReply, readings: Sequence[Reading]) -> Row:
        """`readings` answer `reads`."""
        odds = [found.next_token for found in readings if found.next_token]
        states = {self.readout: readings[0].states} if readings else {}
        return Row(reply.columns(self.chat, odds), states)

    def reads(self, reply: GivenReply) -> list[Read]:
        if not reply.answer:
            return []
        return [self.state_read(reply), *reply.scored_reads(self.chat, self.answer_budget)]

    @cached_property
    def _shareable(self) -> float:
        """Rows share a pass only where they are proved not to disturb each other."""
        if fault := Proof(self.hooked).fault(reading, "padded"):
            log.warning("Replies are read one a pass. Not in a batch: %s.", fault.reason)
        return 0 if fault else shareable_length(self.hooked.config)

    def _batches(self, replies: Iterable[GivenReply]) -> Iterator[list[GivenReply]]:
        budget = CPU_BATCH_TOKENS if self.hooked.device.type == "cpu" else GPU_BATCH_TOKENS
        batch: list[GivenReply] = []
        width = 0
        for reply in replies:
            wider = max(width, reply.length)
            if batch and (wider > self._shareable or wider * (len(batch) + 1) > budget):
                yield batch
                batch, wider = [], reply.length
            batch, width = [*batch, reply], wider
        if batch:
            yield batch

    def _read(self, batch: Sequence[GivenReply]) -> Iterator[Row]:
        reads = list(dict.fromkeys(read for reply in batch for read in self.reads(reply)))
        found: dict[Read, Reading] = {}

        def run() -> None:
            readings = read_padded(self.hooked, reads, rows_of(reads), 0, use_cache=False)
            found.update(zip(reads, readings, strict=True))

        if reads and not fits(run):
            if len(batch) == 1:
                what = f"One answer with its prompt, of {batch[0].length} tokens,"
                raise does_not_fit(what, self.hooked.device.type != "cpu")
            for reply in batch:
                yield from self._read([reply])
            return
        for reply in batch:
            readings = [found[read] for read in self.reads(reply)]
            if respelt := self._respelt(reply, readings):
                yield from self._read([respelt])
            else:
                yield self.row(reply, readings)

    def _respelt(self, reply: GivenReply, readings: Sequence[Reading]) -> GivenReply | None:
        """A study reads a letter as the model would spell it, which only the pass can tell."""
        if not (reply.is_bare_letter and (odds := readings[-1].next_token)):
            return None
        token = chosen_word(self.chat, reply.letters, odds, reply.answer)[0][reply.answer]
        return None if (token,) == reply.transcript.answer else reply.spelt(token)
