"""`roleprobe analyze` at the paper's size with every role, beside version 0.2 on the same files."""

import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.worlds import Sample, World
from roleprobe.activations.formats import ROW_COLUMNS

ROOT = Path(__file__).parents[1]
SECOND_RELEASE = "02ee56f"
QUESTIONS, WIDTH = 2500, 4096
# The ladder's roles, each with the role whose rows it has. Those of one entry share their noise.
LADDER = (
    {"reworded_verifier": "verifier", "own_answer": "generator"},
    {"verifier_at_candidate": "verifier", "question_only": "generator"},
    {"forced_answer": "verifier"},
)


def write_states(folder: Path, layers: int) -> None:
    world = World("partly_shared", WIDTH)
    for layer in range(1, layers + 1):
        world.sample(QUESTIONS, 0, layer, own_answers=True).write(folder, layer, ROW_COLUMNS.names)
        for index, rungs in enumerate(LADDER):
            other = world.sample(QUESTIONS, 0, 100 * layer + index)
            tables = {rung: other.tables[role] for rung, role in rungs.items()}
            vectors = {rung: other.vectors[role] for rung, role in rungs.items()}
            Sample(tables, vectors).write(folder, layer, ROW_COLUMNS.names)


def unpack_release(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", SECOND_RELEASE, "src"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return folder


def analyze(checkout: Path, states: Path, out: Path) -> float:
    """Processor seconds, on one thread."""
    command = ["-P", "-m", "roleprobe", "analyze", states, "--out", out, "--cores", "1"]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "OMP_NUM_THREADS": "1"}
    run = subprocess.Popen([sys.executable, *command], env=environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(run.pid, 0)
    assert status == 0
    seconds = used.ru_utime + used.ru_stime
    print(f"{out.name}: {seconds:.0f} s, {used.ru_maxrss / 1e6:.1f} GB", flush=True)
    return seconds


def report_changes(old: Path, new: Path) -> None:
    before, now = (pd.read_csv(out / "tables/layer_sweep.csv") for out in (old, new))
    both = before.merge(now, on=["train_role", "test_role", "layer"])
    largest = (both["auc_x"] - both["auc_y"]).abs().max()
    print(f"{len(both)} of {len(before)} AUCs in layer_sweep.csv move by at most {largest:.4f}")
    headline = pd.read_csv(new / "tables/headline.csv", index_col="signal")
    print(headline.loc[["chance_within", "chance_transfer"], ["value", "low", "high"]].round(3))


def main(args: Namespace) -> None:
    with TemporaryDirectory() as scratch:
        states, old, new = (Path(scratch, name) for name in ("states", "version 0.2", "now"))
        write_states(states, args.layers)
        before = analyze(unpack_release(Path(scratch, "release")), states, old)
        print(f"{before / analyze(ROOT, states, new):.2f} times as fast, at {args.layers} layers")
        report_changes(old, new)
