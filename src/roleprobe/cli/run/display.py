"""Progress while the workflow runs. All that Snakemake and the jobs print goes to a log."""

import logging
import os
import sys
import threading
from contextlib import ExitStack, chdir
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from roleprobe.cli.run.job_states import Jobs
from roleprobe.cli.run.outcome import outcome
from roleprobe.workflow.receipts import current_outputs

MOST_LINES = 60
LINES_WHILE_RUNNING = 30
# Off a terminal each pause is longer than the last, so that those lines last for days.
FIRST_PAUSE_SECONDS, PAUSE_GROWTH = 10, 1.35


class Display(ExitStack):
    """Takes over when a workflow starts to execute. Reports, graphs and lists never do."""

    def __init__(self) -> None:
        super().__init__()
        self.succeeded = False
        self._jobs = Jobs()
        self._said: list[str] = []
        self._ended = threading.Event()
        self._started = monotonic()

    def __enter__(self) -> Self:
        return self

    def observe(self, record: logging.LogRecord) -> bool:
        """A filter, since only that sees a record before Snakemake's own handler prints it."""
        if getattr(record, "event", None) == LogEvent.WORKFLOW_STARTED:
            self._take_over()
        self._jobs.note(record)
        return not str(record.msg).startswith("Assuming unrestricted shared filesystem")

    def _take_over(self) -> None:
        log_file = Path("logs/runs", f"{datetime.now():%Y-%m-%dT%H%M%S}.log").absolute()
        log_file.parent.mkdir(parents=True, exist_ok=True)
        screen = self.enter_context(os.fdopen(os.dup(2), "w", errors="backslashreplace"))
        self._console = Console(file=screen, soft_wrap=True, markup=False, emoji=False)
        self.callback(self._conclude, Path.cwd())
        log = self.enter_context(log_file.open("a"))
        for number, stream in ((1, sys.stdout), (2, sys.stderr)):
            stream.flush()
            self.callback(os.dup2, os.dup(number), number)
            self.callback(stream.flush)
            os.dup2(log.fileno(), number)
        self._say(f"The full log is {log_file}")
        if screen.isatty():
            live = Live(
                console=self._console,
                get_renderable=self._panel,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.enter_context(live)
        watcher = threading.Thread(target=self._watch, args=[screen.isatty()], daemon=True)
        watcher.start()
        self.callback(watcher.join)
        self.callback(self._ended.set)

    def _watch(self, on_terminal: bool) -> None:
        pause, shown = float(FIRST_PAUSE_SECONDS), monotonic()
        while not self._ended.wait(1):
            status = self._status()
            news = [f"Warning: {text}" for text in list(self._jobs.warnings)]
            news += [f"{job.title} failed." for job in list(self._jobs.failed.values())]
            if not on_terminal and monotonic() - shown > pause:
                news.append("; ".join(status[:4]))
                pause, shown = pause * PAUSE_GROWTH, monotonic()
            for line in news:
                if line not in self._said and len(self._said) < LINES_WHILE_RUNNING:
                    self._say(line)

    def _status(self) -> list[str]:
        jobs = self._jobs
        line = f"{tqdm.format_interval(monotonic() - self._started)}  {jobs.done}/{jobs.total} jobs"
        if (left := jobs.seconds_left()) is not None:
            line += f", about {tqdm.format_interval(left)} left"
        return [line, *(job.progress() for job in jobs.model_jobs())]

    def _panel(self) -> Group:
        bar = ProgressBar(self._jobs.total or None, self._jobs.done, width=60)
        return Group(Text("\n".join(self._status())), bar)

    def _conclude(self, folder: Path) -> None:
        # A few lines may have come before the display took over.
        room = MOST_LINES - len(self._said) - 5
        with chdir(folder):
            ending = outcome(self._jobs, current_outputs(), self.succeeded, self._said, room)
        for lines, stream in zip(ending, (sys.stdout, sys.stderr), strict=True):
            stream.writelines(f"{line}\n" for line in lines)
            stream.flush()

    def _say(self, line: str) -> None:
        self._said.append(line)
        self._console.print(line, highlight=False)
