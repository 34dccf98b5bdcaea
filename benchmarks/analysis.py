"""Analysis at the paper's size: the whole of it, then the four AUCs beside plain scikit-learn."""

import subprocess
import sys
import time
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.calibration import PAIRS, fit_study
from benchmarks.worlds import World
from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.probes.kinds.logistic import STRENGTHS
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import resample
from roleprobe.statistics.resampling import auc_draws, resample_counts
from roleprobe.statistics.settings import Bootstrap

QUESTIONS, WIDTH, LAYERS = 2500, 4096, 7


def whole_analysis(world: World, cores: int) -> None:
    with TemporaryDirectory() as folder:
        for layer in range(1, LAYERS + 1):
            planted = world.sample(QUESTIONS, 0, layer, own_answers=True)
            planted.write(Path(folder), layer, ROW_COLUMNS.names)
        command = ["analyze", folder, "--out", f"{folder}/out", "--cores", str(cores)]
        started, peak = time.perf_counter(), 0
        run = psutil.Popen([sys.executable, "-m", "roleprobe", *command], stdout=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(p.memory_info().rss for p in [run, *run.children(True)]))
            time.sleep(0.1)
        assert run.returncode == 0
    minutes = (time.perf_counter() - started) / 60
    print(f"{LAYERS} layers, three roles, every control: {minutes:.1f} min on {cores} cores")
    print(f"the largest process: {peak / 1e9:.2f} GB", flush=True)


def plain_pipelines(roles, vectors, counts) -> tuple[dict, float]:
    """Draws of each AUC, and the CPU seconds that the fits alone took."""
    started, scores = time.process_time(), {}
    for train, rows in roles.items():
        for fold in range(5):
            used = rows.folds != fold
            search = GridSearchCV(
                LogisticRegression(max_iter=1000),
                {"C": STRENGTHS},
                scoring="roc_auc",
                cv=PredefinedSplit(rows.folds[used]),
            )
            # The faster of scikit-learn's dense exact solvers. Its default one is approximate.
            pipeline = make_pipeline(
                StandardScaler(), PCA(256, svd_solver="covariance_eigh"), search
            )
            pipeline.fit(vectors[train][used], rows.labels[used])
            for test, tested in roles.items():
                held_out = vectors[test][tested.folds == fold]
                scores[train, test, fold] = pipeline.decision_function(held_out)
    fitting = time.process_time() - started

    draws = {}
    for key in PAIRS.values():
        rows, draws[key] = roles[key.test], []
        for drawn in counts.T:
            aucs, pairs = [], []
            for fold in range(5):
                labels, weights = (
                    rows.labels[rows.folds == fold],
                    drawn[rows.units[rows.folds == fold]],
                )
                aucs.append(roc_auc_score(labels, scores[*key[:2], fold], sample_weight=weights))
                pairs.append(np.bincount(labels, weights).prod())
            draws[key].append(np.average(aucs, weights=pairs))
    return draws, fitting


def against_scikit_learn(world: World) -> None:
    """One layer on one thread: the others are the same work again, in jobs of their own."""
    planted = world.sample(QUESTIONS, 0)
    with threadpool_limits(1):
        started = time.process_time()
        roles, fits = fit_study(planted, Probing())
        our_fitting = time.process_time() - started
        resampled = resample(roles, fits, Bootstrap())
        ours = time.process_time() - started
        draws, fitting = plain_pipelines(
            roles, planted.vectors, resample_counts(roles, Bootstrap())
        )
        theirs = time.process_time() - started - ours
    error = max(
        np.abs(auc_draws(resampled.tallies[key]) - found).max() for key, found in draws.items()
    )
    assert error < 2e-3, f"the AUCs differ by {error}"
    print(f"one layer: {ours:.0f} s, against {theirs:.0f} s: {theirs / ours:.1f} times as fast")
    print(f"the fits alone: {our_fitting:.0f} s, against {fitting:.0f} s")
    print(f"the largest difference in any resample's AUC: {error:.0e}", flush=True)


def main(args: Namespace) -> None:
    world = World("partly_shared", WIDTH)
    against_scikit_learn(world)
    whole_analysis(world, args.cores)
