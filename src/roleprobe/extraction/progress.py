"""How far a run is, in whole lines: jobs share a terminal and write to logs, so no bar."""

import logging
from collections.abc import Iterator
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger(__name__)
T = TypeVar("T")

PROGRESS_SECONDS = 20
# The weight that the pace keeps from one line to the next. Cached questions come at once, so the
# recent pace says more than the average.
MEMORY = 0.9


def with_progress(results: Iterator[T], total: int, name: str) -> Iterator[T]:
    started = shown = monotonic()
    shown_count = 0
    recent_seconds = recent_count = 0.0
    for count, result in enumerate(results, 1):
        yield result
        now = monotonic()
        if now - shown < PROGRESS_SECONDS and count < total:
            continue
        line = f"{name}: {count}/{total} questions, {tqdm.format_interval(now - started)} so far"
        # The time before the first line is mostly the model's loading.
        if shown_count and count < total:
            recent_seconds = MEMORY * recent_seconds + now - shown
            recent_count = MEMORY * recent_count + count - shown_count
            left = (total - count) * recent_seconds / recent_count
            line += f", about {tqdm.format_interval(left)} left"
        log.info("%s", line)
        shown, shown_count = now, count
