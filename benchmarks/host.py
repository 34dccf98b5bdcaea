"""What a question costs the host, and the keys that a query meets, beside version 0.2."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.analysis import ROOT, unpack_release

ROUNDS = 3


def environment_for(checkout: Path) -> dict[str, str]:
    one_thread = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    return os.environ | one_thread | {"TQDM_DISABLE": "1", "PYTHONPATH": str(checkout / "src")}


def measure(checkout: Path, args: Namespace) -> dict[str, float]:
    version = "now" if checkout == ROOT else "release"
    job = [ROOT / "benchmarks/host_job.py", version, args.model, args.source, str(args.questions)]
    output = subprocess.check_output([sys.executable, "-P", *job], env=environment_for(checkout))
    return json.loads(output)


def main(args: Namespace) -> None:
    with TemporaryDirectory() as scratch:
        release = unpack_release(Path(scratch, "release"))
        # In turns, so that a drift in the machine's speed hits both.
        rounds = [(measure(release, args), measure(ROOT, args)) for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        before, now = (median(run[name] for run in own) for own in zip(*rounds, strict=True))
        ratios = sorted(theirs[name] / ours[name] for theirs, ours in rounds)
        print(
            f"{name}: {now:.1f} against version 0.2's {before:.1f}; "
            f"{median(ratios):.2f} times less ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )
