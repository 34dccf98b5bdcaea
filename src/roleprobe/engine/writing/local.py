"""The model that is read also writes the replies."""

from collections.abc import Callable, Sequence

from roleprobe.engine.batching.way import Way
from roleprobe.engine.generation import write_alone, write_together
from roleprobe.engine.halving import by_itself, within_memory
from roleprobe.engine.reply_progress import Decode, Reply
from roleprobe.engine.requests import Read, Reading, Write, Written
from roleprobe.models.memory import BatchLimit


class LocalWriter:
    def __init__(
        self, way: Way, decode: Decode, rows: BatchLimit, tokens: BatchLimit, shareable: float
    ) -> None:
        """Replies share a batch if none can grow past `shareable` tokens."""
        self._way, self._decode, self._shareable = way, decode, shareable
        self._rows, self._tokens = rows, tokens
        self._latest: dict[Write, Reply] = {}

    @property
    def capacity(self) -> int:
        return self._rows.size

    def write(self, writes: Sequence[Write], finished: Callable[[Write, Written], None]) -> None:
        """Each reply is handed to `finished` as it ends, so that a later failure loses none."""
        way, self._latest = self._way, {}

        def ended(reply: Reply) -> None:
            self._latest[reply.write] = reply
            finished(reply.write, reply.written)

        def alone(write: Write) -> None:
            write_alone(way.hooked, write, self._decode, ended)

        def together(batch: Sequence[Write]) -> None:
            # Some may have ended before memory ran out.
            if todo := [write for write in batch if write not in self._latest]:
                write_together(way, todo, self._decode, ended, self._tokens.size)

        ordered = sorted(writes, key=lambda write: len(write.tokens))
        longest = len(ordered[-1].tokens) + max(write.most_new_tokens for write in writes)
        if longest > self._shareable:
            for write in ordered:
                by_itself(way, write, alone)
        elif within_memory(way, batch := ordered[: self.capacity], together, alone):
            self._rows.fitted()
        else:
            self._rows.ran_out(len(batch))

    def seen(self, read: Read) -> Reading | None:
        """What `read` asks for, if the latest replies showed it while they were written."""
        return next(filter(None, (reply.reading(read) for reply in self._latest.values())), None)
