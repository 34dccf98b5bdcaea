"""A whole study from a warm cache: with the ladder, beside version 0.1 with its three roles."""

import json
import os
import resource
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "2d8d580"
REQUESTS = "src/roleprobe/engine/requests.py"


def unpack_first_release(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    # So that it can read a cache that this version wrote, which holds one more figure.
    requests, last_field = folder / REQUESTS, "    top_probabilities: list[float]\n"
    widened = f"{last_field}    entropy: float | None = None\n"
    requests.write_text(requests.read_text().replace(last_field, widened))
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def run_study(checkout: Path, folder: Path, args: Namespace) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds, and the prompts that the cache lacked."""
    command = [sys.executable, "-P", "-m", "roleprobe", "run", f"--cores={args.cores}"]
    command += ["--configfile", str(args.config.absolute()), "--directory", str(folder)]
    command += ["--config", f"extraction={json.dumps({'cache': str(args.cache.absolute())})}"]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    started, used = time.monotonic(), cpu_seconds()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    runs = [json.loads(path.read_bytes()) for path in folder.glob("work/extracted/**/run.json")]
    return time.monotonic() - started, cpu_seconds() - used, sum(r["prompts_run"] for r in runs)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(args: Namespace) -> None:
    with TemporaryDirectory() as scratch:
        first = unpack_first_release(Path(scratch, "first"))
        checkouts = {"with the ladder": ROOT, "version 0.1": first}
        times = []
        for name, checkout in checkouts.items():
            wall, cpu, missed = run_study(checkout, Path(scratch, name), args)
            if missed:
                print(f"{name} added {missed} prompts to the cache, and runs again.", flush=True)
                wall, cpu, _ = run_study(checkout, Path(scratch, f"{name} again"), args)
            print(f"{name}: {wall:.0f} s, {cpu:.0f} s of CPU", flush=True)
            times.append((wall, cpu))
    (our_wall, our_cpu), (their_wall, their_cpu) = times
    print(
        f"On {args.cores} cores: {our_wall / their_wall:.2f} of version 0.1's time, and "
        f"{our_cpu / their_cpu:.2f} of its CPU time."
    )
