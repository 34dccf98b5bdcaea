"""How a run ends: each study's verdict, warnings and report, then the cause of each failure."""

import csv
from collections.abc import Sequence
from pathlib import Path

from roleprobe.cli.run.job_states import Jobs

INDEX = "results/index.html"
LINES_OF_A_CAUSE = 6
NO_CAUSE = "At least one job did not complete"


def outcome(
    jobs: Jobs, current: Sequence[str], succeeded: bool, said: Sequence[str], room: int
) -> tuple[list[str], list[str]]:
    """The results and the failures, in at most `room` lines. `current` files are up to date."""
    failures = [] if succeeded else _shortened(_failures(jobs), room // 2, "see the log")
    warnings = [line for text in jobs.warnings if (line := f"Warning: {text}") not in said]
    warnings = _shortened(warnings, room // 5, "see the log")
    folders = [Path(path).parent for path in current if Path(path).name == "summary.md"]
    index = []
    if len(folders) > 1 and INDEX in current:
        index = ["", f"The comparison is {Path(INDEX).absolute()}"]
    room -= len(failures) + len(warnings) + len(index)
    studies = [line for folder in folders for line in _study(folder, current)]
    if len(studies) > room:
        studies = _shortened([_in_brief(folder) for folder in folders], room, "see results/")
    if succeeded and not studies:
        studies = [f"Ran {jobs.done} jobs." if jobs.done else "Everything is up to date."]
    return [*warnings, *studies, *index], failures


def _study(folder: Path, current: Sequence[str]) -> list[str]:
    lines = ["", str(folder.relative_to("results")), *(f"  {text}" for text in answers_in(folder))]
    lines += [f"  Warning: {text}" for text in _warnings(folder)]
    if str(report := folder / "report.html") in current:
        lines.append(f"The report is {report.absolute()}")
    return lines


def _in_brief(folder: Path) -> str:
    return (
        f"{folder}: {answers_in(folder)[0]} Warnings: {len(_warnings(folder))}, in its summary.md."
    )


def answers_in(folder: Path) -> list[str]:
    """The summary's questions with their answers, and its advice."""
    lines = (folder / "summary.md").read_text(encoding="utf-8").splitlines()
    return [line.replace("**", "") for line in lines if line.startswith("**")]


def _warnings(folder: Path) -> list[str]:
    with (folder / "tables/warnings.csv").open(encoding="utf-8-sig", newline="") as file:
        return [" ".join(row["message"].split()) for row in csv.DictReader(file)]


def _failures(jobs: Jobs) -> list[str]:
    failed = list(jobs.failed.values())
    if not failed:
        if not jobs.error or NO_CAUSE in jobs.error:
            return ["", "The run was stopped. The same command goes on from here."]
        return ["", *jobs.error.splitlines()]
    # When one job of a cluster's group fails, Snakemake counts them all as failed.
    explained = {job.title.partition(" ")[2] for job in failed if job.said_why}
    causes = {
        job.cause(): job.title
        for job in reversed(failed)
        if job.said_why or job.title.partition(" ")[2] not in explained
    }
    lines = [""]
    for cause, title in reversed(causes.items()):
        text = f"Error in {title}: {cause}"
        lines += _shortened(text.splitlines(), LINES_OF_A_CAUSE, "see the log")
    return lines


def _shortened(lines: list[str], most: int, where: str) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"... and {len(lines) - most + 1} more lines: {where}."]
