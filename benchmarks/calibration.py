"""Do the intervals cover, and is the verdict right, where the truth is known?"""

import sys
from argparse import Namespace
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import rankdata

from benchmarks.worlds import RIGHT_VERDICT, Sample, World
from roleprobe.probes.auc import auc
from roleprobe.probes.basis import standardise
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits
from roleprobe.probes.fold_probes import FoldProbes
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.kinds import logistic
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import Resampled, resample
from roleprobe.statistics.permutation import p_value
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.resampling import auc_draws, interval
from roleprobe.statistics.series import out_of_fold
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables.verdict import verdict_cells

PAIRS = {"ceiling": CEILING, "verifier": WITHIN_VERIFIER, "transfer": TRANSFER, "reverse": REVERSE}
STUDIES = {300: 200, 2500: 50}
FRESH_QUESTIONS = 20_000
RESAMPLES = 500
NEAR_ZERO_COSINE = 0.1


@cache
def fresh_sample(world: World) -> Sample:
    return world.sample(FRESH_QUESTIONS, seed=10**6)


def true_aucs(world: World, fits: list[FoldFits]) -> dict[str, float]:
    """The fitted probes' mean AUC on a large fresh sample, by the rank-sum formula."""
    fresh, truth = fresh_sample(world), {}
    for name, key in PAIRS.items():
        directions = np.array([fit.probes[key.train].direction for fit in fits], np.float32)
        ranks = rankdata(directions @ fresh.vectors[key.test].T, axis=1)
        wrong = fresh.tables[key.test]["label"].to_numpy() == 1
        truth[name] = (ranks[:, wrong].mean() - (wrong.sum() + 1) / 2) / (~wrong).sum()
    return truth


def fit_study(sample: Sample, probe: Probing) -> tuple[Roles, list[FoldFits]]:
    roles = assign_folds(sample.tables, probe.folds, probe.seed)
    return roles, [
        FoldProbes(roles, sample.vectors, fold, probe).results for fold in range(probe.folds)
    ]


def run_study(world: World, questions: int, seed: int) -> dict[str, object]:
    sample = world.sample(questions, seed)
    roles, fits = fit_study(sample, Probing())
    resampled = resample(roles, fits, Bootstrap(resamples=RESAMPLES, seed=seed))
    resampled_aucs = ResampledAucs({1: resampled}, Resampled())
    truth = true_aucs(world, fits)
    draws = {name: resampled_aucs.nested(key) for name, key in PAIRS.items()}
    for name, first, second in (
        ("gap", "ceiling", "transfer"),
        ("asymmetry", "transfer", "reverse"),
    ):
        draws[name], truth[name] = draws[first] - draws[second], truth[first] - truth[second]
    draws["plain ceiling"], truth["plain ceiling"] = (
        auc_draws(resampled.tallies[CEILING]),
        truth["ceiling"],
    )
    cells = verdict_cells(resampled_aucs, questions)
    verdict, null = cells["verdict"], resampled.null[CEILING]
    record = {
        "world": world.kind,
        "questions": questions,
        **{f"covers {n}": interval(d)[1] <= truth[n] <= interval(d)[2] for n, d in draws.items()},
        "true ceiling": truth["ceiling"],
        "true transfer": truth["transfer"],
        "right": verdict == RIGHT_VERDICT[world.kind],
        "confidently wrong": verdict not in (RIGHT_VERDICT[world.kind], "inconclusive"),
        "confidence flag": cells["explained_by_confidence"],
        "ceiling p < 0.05": p_value(null[0], null[1:]) < 0.05,
    }
    if world.kind == "shared":
        record["paper's reading"] = papers_reading(sample)
    return record


def papers_reading(sample: Sample) -> bool:
    """Pooled transfer below the ceiling and a cosine near zero, with scikit-learn's default C."""
    roles, fits = fit_study(sample, Probing(C=1.0))
    labels = roles["generator"].labels
    ceiling, transfer = (
        auc(out_of_fold(roles, fits, key), labels, np.zeros(len(labels)))
        for key in (CEILING, TRANSFER)
    )
    directions = []
    for role, rows in roles.items():
        features, _, scale = standardise(sample.vectors[role])
        [probe] = logistic.fit(features, rows.labels[:, None], np.ones((len(rows), 1), bool), 1.0)
        directions.append(probe.direction / scale / np.linalg.norm(probe.direction / scale))
    return bool(transfer < ceiling and abs(directions[0] @ directions[1]) < NEAR_ZERO_COSINE)


def main(args: Namespace) -> None:
    jobs = [
        delayed(_run_world)(kind, questions, studies)
        for questions, studies in STUDIES.items()
        for kind in RIGHT_VERDICT
    ]
    columns = []
    for records in Parallel(args.cores, return_as="generator")(jobs):
        table = pd.DataFrame(records).set_index(["questions", "world"]).astype(float)
        columns.append(table.groupby(["questions", "world"]).mean())
        print(columns[-1].round(3).to_json(orient="index"), file=sys.stderr)
    print(pd.concat(columns).T.round(3).to_string())


def _run_world(kind: str, questions: int, studies: int) -> list[dict[str, object]]:
    world = World(kind)
    records = [run_study(world, questions, seed) for seed in range(studies)]
    fresh_sample.cache_clear()
    return records
