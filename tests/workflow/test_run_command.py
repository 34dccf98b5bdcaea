"""What `roleprobe run` prints."""

import logging
import re

import pandas as pd
import pytest
from project import STUDY
from snakemake_interface_logger_plugins.common import LogEvent

import roleprobe
from roleprobe.cli.run.display import FIRST_PAUSE_SECONDS
from roleprobe.cli.run.job_states import Job, Jobs
from roleprobe.cli.run.outcome import outcome
from roleprobe.files.atomic import write_text


def test_the_help_is_ours_and_points_to_snakemakes(cli):
    code, output, _ = cli("run", "--configfile", "x", "--help")
    assert code == 0 and len(output.splitlines()) < 30 and "snakemake --help" in output
    assert cli("--version")[:2] == (0, f"roleprobe {roleprobe.__version__}\n")


@pytest.mark.slow
def test_a_run_ends_with_its_verdict_warnings_and_report(project):
    (project.folder / STUDY / "summary.md").unlink()
    for run in [project.run(program="roleprobe") for _ in ("with a job", "with none")]:
        summary = (project.folder / STUDY / "summary.md").read_text()
        verdict = re.search(r"^\*\*.*", summary, re.M)[0].replace("**", "")
        warnings = pd.read_csv(project.folder / STUDY / "tables/warnings.csv")["message"]
        assert f"sums/tiny\n  {verdict}" in run.log and not run.rules
        assert len(warnings) and all(f"Warning: {text}" in run.log for text in warnings)
        assert run.log.endswith(f"The report is {project.folder / STUDY}/report.html\n")
    assert any("rule summary:" in log.read_text() for log in project.folder.glob("logs/runs/*"))
    assert "Nothing to be done" in project.run("--dry-run", program="roleprobe").log


@pytest.mark.slow
def test_bad_datasets_and_models_do_not_stop_the_others(project):
    (project.folder / "torn.jsonl").write_text('{"question": "Why?", "answer": "So."}\n{"quest\n')
    [dataset], [model] = project.config["datasets"], project.config["models"]
    project.configure(
        datasets=[
            {"name": "a", "source": "torn.jsonl"},
            {"name": "b", "source": "no.csv"},
            dataset,
        ],
        models=[model | {"name": "deep", "layers": [9]}, model],
    )
    (report := project.folder / STUDY / "report.html").unlink()
    run = project.run(program="roleprobe", succeeds=False)
    results, _, causes = run.log.partition("\nError in ")
    assert report.exists() and f"The report is {report}" in results
    assert all(text in causes for text in ("torn.jsonl", "'no.csv' is no", "deep has 4 layers"))
    assert len(run.log.splitlines()) <= 60 and "Traceback" not in run.log
    assert "'no.csv' is no" in project.run("--dry-run", succeeds=False).log


@pytest.mark.slow
def test_progress_a_jobs_warning_and_snakemakes_own_error_are_shown(fresh):
    fresh.amend("datasets", questions=99)
    (fresh.folder / "slow.py").write_text(
        f"import time\ntime.sleep({FIRST_PAUSE_SECONDS + 2})\ndef grade(reply, accepted): ..."
    )
    fresh.amend("datasets", grader="slow.py:grade")
    log = fresh.run("work/questions/sums.parquet", program="roleprobe").log
    assert "  0/1 jobs\n" in log
    assert log.count("Warning: sums.jsonl holds 40 questions, not the 99") == 1
    assert "No rule to produce x.csv" in fresh.run("x.csv", program="roleprobe", succeeds=False).log


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("Loading\nError: It is bad.\n  Mend it.\n", "It is bad.\n  Mend it."),
        ("Error: roleprobe failed.\nTraceback:\n  x\nKeyError: 3\n", "KeyError: 3 (the traceback"),
        ("Loading\n", "it ended without a message"),
    ],
)
def test_a_failures_cause_comes_from_its_log(tmp_path, log, cause):
    (path := tmp_path / "log").write_text(log)
    assert Job("extract d/m", [str(path)], True).cause().startswith(cause)


def test_a_job_that_the_scheduler_refused_or_ended_has_its_words_for_a_cause():
    said = "sbatch: error: Memory specification can not be satisfied"
    assert Job("extract d/m", ["absent.log"], True, f"{said}\n  sbatch call:\n x").cause() == said


def test_the_time_left_is_the_extractions_own_and_then_follows_the_pace(tmp_path, monkeypatch):
    clock, jobs = [0], Jobs()
    monkeypatch.setattr("roleprobe.cli.run.job_states.monotonic", lambda: clock[0])
    (log := tmp_path / "log").write_text("Error: Of an earlier run.\n")

    def tell(event, **details):
        jobs.note(logging.makeLogRecord({"event": event, **details}))

    def start(jobid, rule):
        keys = {"wildcards": {"model": "m"}, "log": [str(log)]}
        tell(LogEvent.JOB_INFO, jobid=jobid, rule_name=rule, **keys)

    tell(LogEvent.RUN_INFO, stats={"extract": 1, "total": 12})
    start(1, "extract")
    assert not jobs.running[1].said_why
    log.write_text("m: 1/9 questions\nm: 3/9 questions, about 10:00 left\n")
    assert [job.progress() for job in jobs.model_jobs()] == [
        "extract m: 3/9 questions, about 10:00 left"
    ]
    tell(LogEvent.JOB_ERROR, jobid=1, log=[str(log)])
    start(1, "extract")
    clock[0] = 900
    tell(LogEvent.JOB_FINISHED, job_id=1)
    assert jobs.seconds_left() is None and not jobs.failed
    start(2, "probe")
    clock[0] += 3
    tell(LogEvent.JOB_FINISHED, job_id=2)
    assert jobs.seconds_left() == 30


@pytest.mark.parametrize("count", [1, 6, 15, 80])
def test_any_number_of_studies_and_failures_fits_the_lines_that_are_left(
    tmp_path, monkeypatch, count
):
    monkeypatch.chdir(tmp_path)
    jobs, current = Jobs(warnings=dict.fromkeys(map(str, range(count)))), []
    for index in range(count):
        folder = tmp_path / f"results/d/m{index}"
        write_text(folder / "summary.md", "**Shared.**\n")
        write_text(folder / "tables/warnings.csv", "warning,message\na,One.\nb,Two.\n")
        write_text(folder / "log", f"Error: Bad {index}.\n" + "More.\n" * 20)
        jobs.failed[index] = Job(f"questions e{index}", [str(folder / "log")], False)
        current.append(f"results/d/m{index}/summary.md")
    results, failures = outcome(jobs, current, False, [], 25)
    assert len(results) + len(failures) <= 25
    assert re.search(r"d/m0:?\s+Shared\.", "\n".join(results))
    assert "Error in questions e0: Bad 0." in failures
