"""Has a server write all that some tasks lack, as fast as it will."""

import logging
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from roleprobe.engine.requests import Task, Write
from roleprobe.engine.writing.completions import Received, Vocabulary
from roleprobe.engine.writing.served import Opening, ServedReplies
from roleprobe.models.settings import Server

if TYPE_CHECKING:
    from roleprobe.engine.writing.server import ServerWriter

log = logging.getLogger(__name__)

# A trial takes the openings of the first replies, a few at a time, until it has enough tokens.
OPENING_TOKENS, OPENINGS_AT_ONCE, MOST_OPENINGS = 96, 4, 32
TRIAL_TOKENS = 384


class Waiting:
    """A task that asks only for replies, advanced as far as those at hand allow."""

    def __init__(self, task: Task, replies: ServedReplies) -> None:
        self._task, self._replies = task, replies
        self._asked: list | None = None
        self.missing: set[Write] = set()
        self.advance()

    def advance(self) -> list[Write]:
        """What it lacks now, in order."""
        while True:
            answers = None
            if self._asked is not None:
                found = {write: self._replies.found(write) for write in dict.fromkeys(self._asked)}
                if missing := [write for write, written in found.items() if not written]:
                    self.missing = set(missing)
                    return missing
                answers = [found[write] for write in self._asked]
            try:
                self._asked = self._task.send(answers)  # type: ignore[arg-type]
            except StopIteration:
                self.missing, self._asked = set(), None
                return []


def write_missing(
    tasks: Iterable[Task],
    replies: ServedReplies,
    server: Server,
    vocabulary: Vocabulary,
    judge: Callable[[str], object] | None = None,
) -> Generator[Waiting, None, None]:
    """Gives each task as it ends. `judge` may refuse the sitting after its trial."""
    upcoming, first = (Waiting(task, replies) for task in tasks), list[Waiting]()
    while len(first) < MOST_OPENINGS and (task := next(upcoming, None)):
        if task.missing:
            first.append(task)
        else:
            yield task
    if not first:
        return
    # The client takes a second to import.
    from roleprobe.engine.writing.server import ServerWriter

    sitting = uuid.uuid4().hex
    try:
        with closing(ServerWriter(server, vocabulary)) as writer:
            log.info("%s writes the replies, at %s", writer.model, server.url)
            _trial(writer, sitting, [task.advance()[0] for task in first], replies)
            if judge:
                judge(sitting)
            yield from _write(writer, sitting, chain(first, upcoming), replies)
    finally:
        replies.shards.flush()


def _trial(
    writer: "ServerWriter", sitting: str, writes: Sequence[Write], replies: ServedReplies
) -> None:
    """Greedy, since samples cannot tell our model from a better one to which it is calibrated."""
    lengths: list[int] = []

    def finished(write: Write, found: Received) -> None:
        opening = Opening(writer.model, [*write.tokens], found.tokens, found.text, found.has_ids)
        replies.add_to_trial(sitting, opening)
        # A short greedy reply is its own opening.
        replies.put(sitting, write, found.written)
        lengths.append(len(found.tokens))

    openings = list(dict.fromkeys(map(_opening, writes)))
    while openings and sum(lengths) < TRIAL_TOKENS:
        asked, openings = openings[:OPENINGS_AT_ONCE], openings[OPENINGS_AT_ONCE:]
        for started in (asked, *[[]] * (len(asked) - 1)):
            writer.write(started, finished)


def _opening(write: Write) -> Write:
    return replace(
        write,
        reasoning_budget=min(write.reasoning_budget, OPENING_TOKENS),
        answer_budget=min(write.answer_budget, OPENING_TOKENS),
        sampling=None,
        seed=0,
    )


def _write(
    writer: "ServerWriter", sitting: str, tasks: Iterator[Waiting], replies: ServedReplies
) -> Iterator[Waiting]:
    """A follow-up takes the place of the reply that it continues, which the server still holds."""
    waiting_for: dict[Write, list[Waiting]] = {}
    new: list[Write] = []
    ended: list[Waiting] = []

    def advance(task: Waiting) -> None:
        for write in task.advance():
            if write not in waiting_for:
                new.append(write)
            waiting_for.setdefault(write, []).append(task)
        if not task.missing:
            ended.append(task)

    def finished(write: Write, found: Received) -> None:
        replies.put(sitting, write, found.written)
        for task in waiting_for.pop(write):
            task.missing.remove(write)
            if not task.missing:
                advance(task)

    while True:
        while len(waiting_for) < writer.capacity and (task := next(tasks, None)):
            advance(task)
        yield from ended
        ended.clear()
        if not waiting_for:
            return
        started, new[:] = new[:], []
        writer.write(started, finished)
