"""A working folder in which tests drive real Snakemake."""

import json
import re
import shutil
import subprocess
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import tiny
import warm_snakemake
import yaml

ROOT = Path(__file__).parents[1]
STUDY = "results/sums/tiny"
STUDY_TABLES = [f"{STUDY}/tables/headline.csv", f"{STUDY}/scores.parquet"]
# Another batch changes the last digits, and so now and then the order of two scores.
BATCH_FREE = {"way": "alone"}
MARKUP = "</script><img src=x onerror=alert(1)> <b>{{ 7*7 }}</b> &amp; "


def marked_sums(count, start=0):
    """Questions and subjects that every page has to show as typed."""
    return [
        record | {"question": MARKUP + record["question"], "subject": "<i>" + record["subject"]}
        for record in tiny.sums(count, start)
    ]


@dataclass
class Run:
    code: int
    log: str

    @property
    def rules(self):
        return Counter(re.findall(r"^ *(?:local)?rule (\w+):", self.log, re.M)) - Counter(["all"])

    def wildcards(self, name):
        return set(re.findall(rf"^ +wildcards: .*\b{name}=([^,\s]+)", self.log, re.M))

    @property
    def prompts(self):
        return sum(map(int, re.findall(r"^Ran (\d+) prompts", self.log, re.M)))


class Project:
    config_file = "study.yaml"
    package = None
    untrained = True

    def __init__(self, folder, model=None, root=ROOT, **sections):
        self.folder, self.root = folder, root
        if model:
            folder.mkdir(exist_ok=True)
            tiny.write_questions(folder / "sums.jsonl", marked_sums(40))
            self.configure(
                models=[{"name": "tiny", "id": str(model), "layers": [2]}],
                datasets=[{"name": "sums", "source": "sums.jsonl", "questions": 36}],
                probe={"folds": 3, "pca": 8},
                bootstrap={"resamples": 40},
                extraction=BATCH_FREE,
                **sections,
            )

    @property
    def config(self):
        path = self.folder / "study.yaml"
        return yaml.safe_load(path.read_text()) if path.exists() else {}

    def configure(self, **sections):
        config = self.config | sections
        if self.untrained:
            config["prompts"] = tiny.untrained(config.get("prompts"))
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config))

    def amend(self, section, **keys):
        """Change keys of a section, or of the first entry in a list."""
        found = self.config.get(section, {})
        (found[0] if isinstance(found, list) else found).update(keys)
        self.configure(**{section: found})

    def command(self, *arguments, program="snakemake"):
        if program == "snakemake":
            command = ["snakemake", "-s", self.root / "Snakefile", "--scheduler=greedy"]
        else:
            command = ["roleprobe", "run"]
        return [*command, "--configfile", self.config_file, "--cores=1", *arguments]

    def launch(self, *arguments, **keys):
        """As a user does, with a process for each job. Its output is a pipe."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(self.command(*arguments, **keys), cwd=self.folder, **pipes)

    def run(self, *arguments, succeeds=True, **keys):
        """Quickly, with the jobs inside Snakemake's process: for what is planned and written."""
        log = self.folder.with_name(f"{self.folder.name}-{uuid.uuid4().hex}.log")
        command = self.command(*arguments, **keys)
        process = warm_snakemake.start(command, self.folder, log, self.package)
        process.join(600)
        process.kill()
        run = Run(process.exitcode, log.read_text())
        assert (run.code == 0) == succeeds, run.log[-6000:]
        return run

    def planned(self, *arguments):
        return set(self.run("--dry-run", *arguments).rules)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder, root=self.root)

    def edit_code(self, module, old, new):
        """The edit changes what is planned. The jobs still run the code as it was."""
        if not self.package:
            self.package = self.folder.with_name("package")
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / "src/roleprobe", self.package, ignore=ignored)
        path = self.package / module
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def add_code(self, module):
        self.edit_code(module, "\nimport ", "\nEDITED = True\nimport ")

    def assert_equals_a_clean_run(self, targets=STUDY_TABLES):
        clean = Project(self.folder.with_name("clean"), root=self.root)
        shutil.rmtree(clean.folder, ignore_errors=True)
        clean.folder.mkdir()
        for path in [
            self.folder / "study.yaml",
            *self.folder.glob("*.jsonl"),
            *self.folder.glob("*.py"),
        ]:
            shutil.copy(path, clean.folder)
        clean.run(*targets)
        assert_same_results(self.folder / "results", clean.folder / "results")

    def stamps(self, pattern):
        found = {path: path.stat().st_mtime_ns for path in self.folder.glob(pattern)}
        assert found
        return found

    def json(self, path):
        return json.loads((self.folder / path).read_text())


def stand_in(program, script, folder, monkeypatch):
    (folder / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")


def run_command(command, folder, succeeds=True, **keys):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=folder, timeout=900, **pipes, **keys)
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return Run(done.returncode, done.stdout)


def assert_same_results(found, expected):
    """Every table and score under `expected`."""
    paths = [*expected.rglob("*.csv"), *expected.rglob("scores.parquet")]
    assert paths
    for path in paths:
        read = pd.read_csv if path.suffix == ".csv" else pd.read_parquet
        ours = read(found / path.relative_to(expected))
        pd.testing.assert_frame_equal(ours, read(path), atol=1e-8, rtol=1e-6, obj=str(path))
