"""Do the intervals cover, and are the verdict and its obstacle right, where the truth is known?"""

import sys
import zlib
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.ladder_worlds import WORLDS, LadderWorld
from benchmarks.worlds import Sample
from roleprobe.findings.verdict import verdict_cells
from roleprobe.probes import controls, fold_probes
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.statistics import bootstrap
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.ladder import climb
from roleprobe.statistics.resampled_aucs import Choice, ResampledAucs
from roleprobe.statistics.resampling import interval
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis

PAIRS = {"ceiling": CEILING, "verifier": WITHIN_VERIFIER, "transfer": TRANSFER, "reverse": REVERSE}
STUDIES = {300: 100, 2500: 50}
# The rules were developed on lower seeds, and the tests use those.
FIRST_SEED = 1000
RESAMPLES = 500
# Choosing C would take four times the fits.
PROBE = Probing(C=1e-3)


def fit_study(sample: Sample, probe: Probing) -> tuple[Roles, list[FoldFits]]:
    """One layer's probes, without controls."""
    roles = assign_folds(sample.tables, probe.folds, probe.seed)
    folds = range(probe.folds)
    return roles, [fold_probes.FoldProbes(roles, sample.vectors, k, probe).results for k in folds]


def run_worlds(names: Iterable[str], questions: int, seed: int, **sample) -> list[dict]:
    with _without_repeated_work():
        return [
            {"world": name, "questions": questions, "seed": seed}
            | _judged(WORLDS[name], questions, seed, **sample)
            for name in names
        ]


def _judged(world: LadderWorld, questions: int, seed: int, **sample) -> dict[str, object]:
    resampling = Bootstrap(resamples=RESAMPLES, seed=seed)
    analysis = Analysis(world.sample(questions, seed, **sample), PROBE, resampling=resampling)
    aucs, ladder = ResampledAucs(analysis["resampled"], Resampled()), analysis["ladder"]
    cells, fits = verdict_cells(aucs, ladder), analysis["fits"]
    verdict, obstacle, shortcuts = cells["verdict"], cells["obstacle"], cells["shortcuts"].split()

    def truth(key: Key, layers: Choice) -> float:
        """Of the probes that were fitted, on endless fresh questions."""
        probes = [(fits[k][fold].probes[key.train], k) for fold, k in enumerate(layers.by_fold)]
        return np.mean([world.true_auc(probe.direction, key.test, k) for probe, k in probes])

    record = {
        "verdict": verdict,
        "obstacle": obstacle,
        "right verdict": verdict == world.verdict,
        "right obstacle": obstacle == world.obstacle,
        "wrong": verdict not in (world.verdict, "inconclusive")
        or obstacle not in (world.obstacle, "unknown"),
        "unqualified shared": verdict == "shared" and not (shortcuts or cells["partial_shortcuts"]),
        "right shortcut": world.shortcut in shortcuts if world.shortcut else None,
        "false shortcut": bool(set(shortcuts) - {world.shortcut}),
        "false partial shortcut": bool(set(cells["partial_shortcuts"].split()) - {world.shortcut}),
    }
    for name, key in PAIRS.items():
        layers = aucs.choice(Key(key.train, key.train))
        _, low, high = interval(aucs.at(key, layers))
        record[f"covers {name}"] = low <= truth(key, layers) <= high

    climbed = climb(aucs, ladder)
    rungs = [rung for rung in climbed.rungs.values() if rung.has_signal]
    shares = [
        max(truth(Key("verifier", rung.role), aucs.verdict_layers) - 0.5, 0)
        / max(truth(own := Key(rung.role, rung.role), aucs.choice(own)) - 0.5, 1e-9)
        for rung in rungs
    ]
    kept = np.minimum.accumulate([min(max(shares[index:]), 1) for index in range(len(shares))])
    for rung, true_loss in zip(rungs[1:], -np.diff(kept), strict=True):
        _, low, high = climbed.loss(rung.step)
        record[f"covers loss at {rung.step}"] = low - 1e-9 <= true_loss <= high + 1e-9
    return record


@contextmanager
def _without_repeated_work() -> Iterator[None]:
    """Worlds share most roles' vectors, and no control probe bears on a verdict or an obstacle."""
    checksums: dict[int, tuple[np.ndarray, int]] = {}

    def checksum(vectors: np.ndarray) -> int:
        # The array is held, so that its id is not given to another.
        if id(vectors) not in checksums:
            checksums[id(vectors)] = vectors, zlib.crc32(vectors)
        return checksums[id(vectors)][1]

    def once(function: Callable, key: Callable) -> Callable:
        done = {}

        def remembered(*arguments):
            if (name := key(*arguments)) not in done:
                done[name] = function(*arguments)
            return done[name]

        return remembered

    def of_tally(scores, rows, counts, folds, strata=None):
        return zlib.crc32(scores), strata is None or zlib.crc32(strata)

    fit = once(fold_probes.fit_role, lambda rows, vectors, fold, _: (checksum(vectors), fold))
    apply = once(fold_probes.apply_fit, lambda fit, *rest: (id(fit), checksum(rest[2])))
    with (
        patch.object(controls, "CONTROL_FITS", []),
        patch.multiple(fold_probes, fit_role=fit, apply_fit=apply),
        patch.object(bootstrap, "tally", once(bootstrap.tally, of_tally)),
    ):
        yield


def summary(records: pd.DataFrame) -> pd.DataFrame:
    """In percent of the studies; for the losses, of their intervals."""
    records = records.assign(
        **{"names role": records["obstacle"] == "role", "studies": 0.01}
    ).set_index(["questions", "world"])
    losses = records.filter(like="covers loss").astype(float)
    others = records.drop(columns=[*losses, "seed", "verdict", "obstacle"]).astype(float)

    def over(keys: list[str]) -> pd.DataFrame:
        table, covered = others.groupby(keys, sort=False).mean(), losses.groupby(keys, sort=False)
        table["studies"] = others["studies"].groupby(keys, sort=False).sum()
        table["covers losses"] = covered.sum().sum(axis=1) / covered.count().sum(axis=1)
        return 100 * table

    overall = over(["questions"]).assign(world="all").set_index("world", append=True)
    return pd.concat([over(["questions", "world"]), overall]).sort_index(
        level=0, sort_remaining=False
    )


def main(args: Namespace) -> None:
    jobs = [
        delayed(run_worlds)(list(WORLDS), questions, seed)
        for questions, studies in STUDIES.items()
        for seed in range(FIRST_SEED, FIRST_SEED + studies)
    ]
    records = []
    for done, found in enumerate(Parallel(args.cores, return_as="generator")(jobs), 1):
        records += found
        print(f"{done} of {len(jobs)} seeds", file=sys.stderr, flush=True)
    table = pd.DataFrame(records)
    print(summary(table).round(1).to_string())
    by_step = table.filter(like="covers loss").astype(float).groupby(table["questions"]).mean()
    print((100 * by_step).round(1).to_string())
