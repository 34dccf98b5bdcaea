"""What bfloat16 saves, and what it does to the AUCs."""

import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from benchmarks.calibration import PAIRS, fit_study
from benchmarks.passes import THREE_ROLES
from benchmarks.setting import open_model, processor, sample
from benchmarks.worlds import Sample
from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.probes.auc import auc
from roleprobe.probes.settings import Probing
from roleprobe.prompts.settings import RoleSet
from roleprobe.statistics.series import out_of_fold

LEAST_QUESTIONS = 40


def main(args: Namespace) -> None:
    print(processor())
    items = sample(args.source, max(args.questions, LEAST_QUESTIONS))
    role_set = RoleSet(system=None, roles=THREE_ROLES.roles[:2])
    reference = None
    for dtype in ("float32", "bfloat16"):
        with TemporaryDirectory() as scratch:
            loader, layers = open_model(args.model, dtype, Path(scratch))
            settings = Extraction(cache=scratch)
            runner = QuestionRunner(
                loader, role_set, items, layers[-3:-2], ["before_answer"], settings
            )
            found = list(runner.rows())
            seconds = time.monotonic() - runner.request_runner.ready_at
        rows = {role: [row for each in found for row in each[role]] for role in role_set.names}
        tables = {
            n: pa.Table.from_pylist([r.columns for r in own], ROW_COLUMNS)
            for n, own in rows.items()
        }
        vectors = {
            n: np.array([r.states["before_answer"][0] for r in own]) for n, own in rows.items()
        }
        answers = tables["generator"]["answer"].to_numpy()
        reference = reference or (seconds, answers, vectors["generator"])
        roles, fits = fit_study(Sample(tables, vectors), Probing(folds=3))
        aucs = {
            name: round(
                auc(out_of_fold(roles, fits, key), roles[key.test].labels, roles[key.test].folds), 3
            )
            for name, key in PAIRS.items()
        }
        error = np.linalg.norm(vectors["generator"] - reference[2]) / np.linalg.norm(reference[2])
        print(
            f"{dtype}: {seconds / reference[0]:.2f} times float32's time "
            f"({runner.request_runner.way_name}), "
            f"{(answers != reference[1]).sum()} of {len(items)} answers differ, "
            f"error {error:.3f}, {aucs}"
        )
