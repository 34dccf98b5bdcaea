"""The default model's extraction job without the ladder, beside version 0.1's."""

import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.workflow import ROOT, unpack_first_release

# In the names and the order of arguments that both versions have.
JOB = """
import sys
from pathlib import Path
from roleprobe.extraction.export import extract
from roleprobe.engine.settings import Extraction
from roleprobe.models.files import fetch_model
from roleprobe.models.settings import Checkpoint
from roleprobe.prompts.settings import Cast
from roleprobe.prompts.settings import Prompts
from roleprobe.questions.selection import select_items
from roleprobe.questions.settings import Dataset
from roleprobe.questions.store import write_items

name, revision, count, folder = *sys.argv[1:4], Path(sys.argv[4])
write_items(select_items(Dataset(name="d", source="facts", questions=int(count))), folder / "q")
fetch_model(Checkpoint(id=name, revision=revision), folder, folder / "m")
reading = [6, 9, 12, 15, 18, 21, 24], ["before_answer"]
settings = Extraction(cache=folder, gpus=0)
extract(folder / "q", folder / "m", Cast.of(Prompts()), *reading, 1, 1, "f", settings, folder / "o")
"""


def run_job(checkout: Path, folder: Path, args: Namespace) -> subprocess.Popen:
    folder.mkdir()
    [model] = yaml.safe_load((ROOT / "config/config.yaml").read_text())["models"]
    arguments = [model["id"], model["revision"], str(args.questions), folder]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "OMP_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, "-P", "-c", JOB, *arguments], env=environment)


def main(args: Namespace) -> None:
    """Side by side on one thread each, so that a drift in the machine's speed hits both."""
    with TemporaryDirectory() as scratch:
        checkouts = {"now": ROOT, "version 0.1": unpack_first_release(Path(scratch, "first"))}
        jobs = {name: run_job(path, Path(scratch, name), args) for name, path in checkouts.items()}
        seconds = []
        for name, job in jobs.items():
            _, status, usage = os.wait4(job.pid, 0)
            assert status == 0, f"{name} failed"
            seconds.append(usage.ru_utime + usage.ru_stime)
            print(f"{name}: {seconds[-1]:.0f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
    print(f"{seconds[0] / seconds[1]:.2f} of version 0.1's time")
