"""A real model's extraction on a CPU, beside version 0.2's: time, memory and states."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.analysis import ROOT, unpack_release
from benchmarks.host import environment_for
from benchmarks.passes import PROMPTS, worst_error

JOB = """
import json, sys, numpy, roleprobe

model, source, count, prompts, out = sys.argv[1:]
questions = roleprobe.load_questions(source, questions=int(count))
found = roleprobe.extract(model, questions, prompts=json.loads(prompts), gpus=0)
numpy.save(out, numpy.concatenate([found.layer(role, found.layers[-1])[1] for role in found.roles]))
"""


def start(checkout: Path, prompts: dict, out: Path, args: Namespace) -> subprocess.Popen:
    arguments = [args.model, args.source, str(args.questions), json.dumps(prompts), out]
    command = [sys.executable, "-P", "-c", JOB, *arguments]
    return subprocess.Popen(command, env=environment_for(checkout))


def main(args: Namespace) -> None:
    """Side by side on one thread each, so that a drift in the machine's speed hits both."""
    with TemporaryDirectory() as scratch:
        release = unpack_release(Path(scratch, "release"))
        ours, theirs = release / "now.npy", release / "release.npy"
        jobs = {
            "now": start(ROOT, PROMPTS.model_dump(exclude_unset=True), ours, args),
            "version 0.2": start(release, {}, theirs, args),
        }
        for name, job in jobs.items():
            _, status, usage = os.wait4(job.pid, 0)
            assert status == 0, f"{name} failed"
            seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
            print(f"{name}: {seconds:.1f} s of CPU, {peak:.2f} GB")
        print(f"the last layer's states agree to {worst_error(np.load(ours), np.load(theirs)):.0e}")
