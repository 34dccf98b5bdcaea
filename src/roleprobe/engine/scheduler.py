"""Gathers many questions' requests into full batches, and hands results back in order."""

from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Generic

from roleprobe.engine.request_runner import RequestRunner
from roleprobe.engine.requests import Read, Request, Result, Task, Tokens, Write, shared_length

# Finished questions wait in memory for an earlier one; this bounds how many.
MOST_OPEN_TASKS = 512


class Running(Generic[Result]):
    """A task, advanced as far as the cache allows."""

    result: Result

    def __init__(self, task: Task[Result], request_runner: RequestRunner) -> None:
        self._task, self._found = task, request_runner.found
        self._asked: list[Request] | None = None
        self.missing: list[Request] = []
        self.prompts: list[Tokens] = []
        """Those of its last requests, sorted. Their keys and values are probably still held."""
        self.has_written = False
        self.advance()

    def advance(self) -> None:
        while True:
            found: Any = None
            if self._asked is not None:
                found = [self._found(request) for request in self._asked]
                self.missing = [a for a, f in zip(self._asked, found, strict=True) if f is None]
                if self.missing:
                    return
            try:
                self._asked = self._task.send(found)
            except StopIteration as end:
                self.result = end.value
                return

    @property
    def reads(self) -> list[Read]:
        return [request for request in self.missing if isinstance(request, Read)]

    @property
    def writes(self) -> list[Write]:
        return [request for request in self.missing if isinstance(request, Write)]


def run_tasks(tasks: Iterable[Task[Result]], request_runner: RequestRunner) -> Iterator[Result]:
    upcoming = iter(tasks)
    running: deque[Running[Result]] = deque()
    under_way: list[Running[Result]] = []
    """Those of a pass that the card works on while the host prepares the next."""

    def candidates() -> Iterator[Running[Result]]:
        """Open tasks first: their follow-ups share tokens with the pass just made."""
        busy = set(under_way)
        yield from [task for task in running if task not in busy]
        writes = sum(len(task.writes) for task in running)
        while writes < request_runner.generation_batch and len(running) < MOST_OPEN_TASKS:
            if (task := next(upcoming, None)) is None:
                return
            running.append(Running(task, request_runner))
            request_runner.questions_run += bool(running[-1].missing)
            writes += len(running[-1].writes)
            yield running[-1]

    try:
        while True:
            served, reads = _fill_batch(candidates(), request_runner)
            if not running:
                return
            if reads or under_way:
                request_runner.read(reads)
                if request_runner.way.overlaps:
                    served, under_way = under_way, served
            elif served := _fill_writes(running, request_runner.generation_batch):
                request_runner.write(list(dict.fromkeys(w for task in served for w in task.writes)))
            for task in served:
                task.advance()
            while running and not running[0].missing:
                yield running.popleft().result
    finally:
        request_runner.finish()


def _fill_batch(
    tasks: Iterator[Running], request_runner: RequestRunner
) -> tuple[list[Running], list[Read]]:
    served: list[Running] = []
    reads: dict[Read, None] = {}
    new_tokens = 0
    previous: Tokens = ()
    for task in tasks:
        # A task that waits for its first reply reads later, with all its prompts in one pass.
        # One that has had a reply reads now, while that reply's states and keys are still held.
        if not task.reads or (task.writes and not task.has_written):
            continue
        served.append(task)
        for read in sorted(task.reads, key=lambda read: read.tokens):
            at = bisect(task.prompts, read.tokens)
            neighbours = (previous, *task.prompts[max(at - 1, 0) : at + 1])
            known = max(shared_length(read.tokens, seen) for seen in neighbours)
            new_tokens += max(len(read.tokens) - known, 1)
            reads[read] = None
            previous = read.tokens
        task.prompts = sorted(read.tokens for read in task.reads)
        if new_tokens >= request_runner.batch_tokens * request_runner.way.lookahead:
            break
    return served, list(reads)


def _fill_writes(tasks: Iterable[Running], most: int) -> list[Running]:
    """Whole tasks, so that a question's replies share its tokens."""
    served: list[Running] = []
    for task in tasks:
        if task.writes:
            most -= len(task.writes)
            if served and most < 0:
                break
            served.append(task)
            task.prompts, task.has_written = sorted(write.tokens for write in task.writes), True
    return served
