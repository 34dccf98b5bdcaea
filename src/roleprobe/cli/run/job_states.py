"""The state of a run, from Snakemake's log events and the jobs' own logs."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

MODEL_RULES = ("write_replies", "extract", "intervene")
PROGRESS = re.compile(r"^.*?: (\d+/\d+ questions.*)$", re.MULTILINE)
WARNING = re.compile(r"^Warning: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    title: str
    logs: list[str]
    loads_model: bool
    scheduler_said: str = ""

    def log(self) -> str:
        with suppress(OSError, IndexError):
            return Path(self.logs[0]).read_text(encoding="utf-8", errors="replace")
        return ""

    def progress(self) -> str:
        return f"{self.title}: {(PROGRESS.findall(self.log()) or ['starting'])[-1]}"

    def cause(self) -> str:
        _, found, message = f"\n{self.log()}".rpartition("\nError: ")
        if not found and self.scheduler_said:
            return self.scheduler_said.partition("sbatch call:")[0].strip()
        if not found:
            return f"it ended without a message, as a killed job does. See {', '.join(self.logs)}"
        if "\nTraceback" in message:
            return f"{message.strip().splitlines()[-1]} (the traceback is in {self.logs[0]})"
        return message.strip()

    @property
    def said_why(self) -> bool:
        return "\nError: " in f"\n{self.log()}"


@dataclass
class Jobs:
    total: int = 0
    done: int = 0
    running: dict[int, Job] = field(default_factory=dict)
    failed: dict[int, Job] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)
    """The jobs', each once."""
    error: str = ""
    """Snakemake's last."""
    _model_jobs_left: int = 0
    _paced_from: tuple[float, int] = (0.0, 0)

    def note(self, record: logging.LogRecord) -> None:
        details: dict[str, Any] = vars(record)
        event = details.get("event")
        if event == LogEvent.RUN_INFO and "stats" in details:
            self.total = details["stats"]["total"]
            self._model_jobs_left = sum(details["stats"].get(rule, 0) for rule in MODEL_RULES)
            self._paced_from = monotonic(), 0
        elif event == LogEvent.JOB_INFO:
            self.failed.pop(details["jobid"], None)
            # An earlier attempt's would pass for this job's while it waits in a queue.
            for log in details["log"]:
                Path(log).unlink(missing_ok=True)
            self.running[details["jobid"]] = _job(details)
        elif event == LogEvent.JOB_ERROR and (job := self.running.pop(details["jobid"], None)):
            said = details.get("rule_msg") or ""
            self.failed[details["jobid"]] = replace(job, logs=details["log"], scheduler_said=said)
            self._read_warnings(job)
        elif event == LogEvent.JOB_FINISHED and (job := self.running.pop(details["job_id"], None)):
            self.done += 1
            self._read_warnings(job)
            if job.loads_model:
                self._model_jobs_left -= 1
                self._paced_from = monotonic(), self.done
        elif event == LogEvent.ERROR:
            self.error = record.getMessage().strip()

    def model_jobs(self) -> list[Job]:
        found = [job for job in list(self.running.values()) if job.loads_model]
        for job in found:
            self._read_warnings(job)
        return found

    def seconds_left(self) -> float | None:
        """By the pace since the last extraction. One that is still to end tells its own time."""
        since, done_then = self._paced_from
        if self._model_jobs_left > 0 or self.done == done_then:
            return None
        return (self.total - self.done) * (monotonic() - since) / (self.done - done_then)

    def _read_warnings(self, job: Job) -> None:
        self.warnings |= dict.fromkeys(WARNING.findall(job.log()))


def _job(details: dict[str, Any]) -> Job:
    wildcards = details["wildcards"] or {}
    names = [wildcards[key] for key in ("study", "dataset", "model", "entry") if key in wildcards]
    title = f"{details['rule_name']} {'/'.join(names)}".strip()
    return Job(title, list(details["log"]), details["rule_name"] in MODEL_RULES)
