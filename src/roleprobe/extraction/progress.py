"""How far a run is, as a bar or, since jobs share a terminal and write to logs, in lines."""

import logging
from collections.abc import Iterator
from itertools import islice
from types import SimpleNamespace
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger(__name__)
T = TypeVar("T")

PROGRESS_SECONDS = 20
LINE = "{desc}: {n}/{total} questions, about {remaining} left"


def with_progress(results: Iterator[T], total: int, name: str) -> Iterator[T]:
    # A notebook or a script that has said nothing of logging.
    if not (log.isEnabledFor(logging.INFO) or logging.getLogger("roleprobe").level):
        yield from tqdm(results, name, total, unit=" questions", smoothing=0.1)
        return
    # The time to the first result is mostly the model's loading, and says nothing of the pace.
    yield from islice(results, 1)
    lines = SimpleNamespace(write=_log_line, flush=lambda: None)
    pace = {"mininterval": PROGRESS_SECONDS, "miniters": 1, "smoothing": 0.1}
    shown = {"file": lines, "bar_format": LINE, "position": 0}
    yield from tqdm(results, name, total, initial=1, **pace, **shown)


def _log_line(text: str) -> None:
    if line := text.strip().removesuffix(", about ? left").removesuffix(", about 00:00 left"):
        log.info("%s", line)
