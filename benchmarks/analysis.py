"""`roleprobe analyze` at the paper's size, beside version 0.1 on the same files."""

import os
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.workflow import ROOT, unpack_first_release
from benchmarks.worlds import Sample, World
from roleprobe.activations.formats import ROW_COLUMNS

QUESTIONS, WIDTH = 2500, 4096
# The ladder's roles, by the role whose rows they have.
LADDER = {
    "verifier": ("reworded_verifier", "verifier_at_candidate", "forced_answer"),
    "generator": ("own_answer", "question_only"),
}
ROW_NAMES = {
    "layer_sweep": ["train_role", "test_role", "layer"],
    "controls": ["control"],
    "learning_curve": ["train_role", "training_questions"],
}


def analyze(checkout: Path, folder: Path, out: Path) -> tuple[float, float]:
    """On one thread: CPU seconds, and peak memory in GB."""
    command = ["-P", "-m", "roleprobe", "analyze", folder, "--out", out, "--cores", "1"]
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "OMP_NUM_THREADS": "1"}
    started = time.monotonic()
    run = subprocess.Popen([sys.executable, *command], env=environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(run.pid, 0)
    assert status == 0
    seconds = used.ru_utime + used.ru_stime
    print(f"  {out.name}: {seconds:.0f} s of CPU in {time.monotonic() - started:.0f} s", flush=True)
    return seconds, used.ru_maxrss / 1e6


def largest_change(old: Path, new: Path) -> float:
    changes = []
    for name, keys in ROW_NAMES.items():
        tables = [pd.read_csv(out / "tables" / f"{name}.csv") for out in (old, new)]
        both = tables[0].merge(tables[1], on=keys)
        assert len(both) == len(tables[0])
        changes.append((both["auc_x"] - both["auc_y"]).abs().max())
    return max(changes)


def compare(title: str, first: Path, theirs: Path, ours: Path) -> None:
    print(title, flush=True)
    old, new = theirs / "out" / "version 0.1", ours / "out" / "this version"
    (before, their_memory), (now, memory) = analyze(first, theirs, old), analyze(ROOT, ours, new)
    print(f"  {before / now:.2f} times as fast, in {memory:.1f} GB against {their_memory:.1f} GB")
    print(f"  the largest change in any AUC: {largest_change(old, new):.4f}", flush=True)


def main(args: Namespace) -> None:
    world = World("partly_shared", WIDTH)
    with TemporaryDirectory() as scratch:
        first = unpack_first_release(Path(scratch, "first"))
        two, three, seven = (Path(scratch, name) for name in ("two", "three", "seven"))
        world.sample(QUESTIONS, 0, 1).write(two, 1, ROW_COLUMNS.names)
        compare("Two roles, one layer, every control", first, two, two)
        for layer in range(1, args.layers + 1):
            planted = world.sample(QUESTIONS, 0, layer, own_answers=True)
            for folder in (three, seven):
                planted.write(folder, layer, ROW_COLUMNS.names)
            for index in range(3):
                other = world.sample(QUESTIONS, 0, 100 * layer + index)
                like = {name: role for role, own in LADDER.items() for name in own[index:][:1]}
                parts = (
                    {n: part[role] for n, role in like.items()} for part in vars(other).values()
                )
                Sample(*parts).write(seven, layer, ROW_COLUMNS.names)
        compare(f"{args.layers} layers, with the ladder against three roles", first, three, seven)
