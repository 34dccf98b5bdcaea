"""How far a run is, as a bar or, since jobs share a terminal and write to logs, in lines."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger(__name__)
T = TypeVar("T")

PROGRESS_SECONDS = 20
LINE = "{desc}: {n}/{total} questions, about {remaining} left"


@contextmanager
def progress(total: int, name: str) -> Iterator[Callable[[], object]]:
    """Gives what to call as each question ends."""
    # A notebook or a script that has said nothing of logging.
    if not (log.isEnabledFor(logging.INFO) or logging.getLogger("roleprobe").level):
        with tqdm(None, name, total, unit=" questions", smoothing=0.1) as bar:
            yield bar.update
        return
    lines = SimpleNamespace(write=_log_line, flush=lambda: None)
    pace = {"mininterval": PROGRESS_SECONDS, "miniters": 1, "smoothing": 0.1}
    shown = {"file": lines, "bar_format": LINE, "position": 0}
    bars: list[tqdm] = []

    def ended() -> None:
        if bars:
            bars[0].update()
        else:
            # The time to the first result is mostly the model's loading, not its pace.
            bars.append(stack.enter_context(tqdm(None, name, total, initial=1, **pace, **shown)))

    with ExitStack() as stack:
        yield ended


def with_progress(results: Iterator[T], total: int, name: str) -> Iterator[T]:
    with progress(total, name) as ended:
        for result in results:
            ended()
            yield result


def _log_line(text: str) -> None:
    if line := text.strip().removesuffix(", about ? left").removesuffix(", about 00:00 left"):
        log.info("%s", line)
