"""Are verdict, side and obstacles right, and do the intervals cover, where the truth is known?"""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from benchmarks.ladder_worlds import STRENGTHS, WORLDS, LadderWorld
from benchmarks.worlds import Sample
from roleprobe.activations.dataset import Activations
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.ladder import LEAST_LOSS, STEPS, at_tied_layers
from roleprobe.findings.sides import LEAST_KNOWN
from roleprobe.findings.verdict import ROLE_BOUND_UP_TO, SHARED_FROM, conclusions, obstacle
from roleprobe.probes.basis import Reduced
from roleprobe.probes.fits import CEILING, REVERSE, TRANSFER, WITHIN_VERIFIER, FoldFits, Key
from roleprobe.probes.fold_probes import fit_probes
from roleprobe.probes.folds import assign_folds
from roleprobe.probes.pairs import ladder_roles
from roleprobe.probes.rows import Roles
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.resampling import CHANCE
from roleprobe.statistics.settings import Bootstrap

PAIRS = {"ceiling": CEILING, "verifier": WITHIN_VERIFIER, "transfer": TRANSFER, "reverse": REVERSE}
STUDIES = {300: 100, 2500: 80}
# The rules were developed on lower seeds, and the tests use those.
FIRST_SEED = 5000
RESAMPLES = 500
# Choosing C would take five times the fits.
PROBE = Probing(C=1e-3)
# No conclusion rests on another role's probe.
TRAINED = ("generator", "verifier", "verifier_at_candidate")
TOO_CLOSE = 0.02
COVERED = ("within roles", "transfer", "sides", "losses")


def fit_study(sample: Sample, probe: Probing) -> tuple[Roles, list[FoldFits]]:
    """One layer's probes, without controls."""
    roles = assign_folds(sample.tables, probe.folds, probe.seed)
    return roles, fit_layer(roles, sample.vectors, probe)


def fit_layer(
    roles: Roles, vectors: dict[str, np.ndarray], probe: Probing, trained: Sequence[str] = ()
) -> list[FoldFits]:
    bases = {role: Reduced.of(vectors[role], probe.pca) for role in trained or roles}
    ladder = ladder_roles(roles)
    return [fit_probes(roles, vectors, bases, fold, probe, ladder) for fold in range(probe.folds)]


def evidence_of(
    sample: Activations, resampling: Bootstrap, probe: Probing = PROBE, trained: Sequence[str] = ()
) -> Evidence:
    """Without the controls. With `trained`, only those roles get a probe."""
    rows = {role: sample.rows(role) for role in sample.roles}
    roles, fits = assign_folds(rows, probe.folds, probe.seed), {}
    for layer in sample.layers:
        vectors = {role: sample.layer(role, layer)[1] for role in roles}
        fits[layer] = fit_layer(roles, vectors, probe, trained)
    resampled = {layer: bootstrap([roles], folds, resampling) for layer, folds in fits.items()}
    questions = len(roles["generator"])
    return Evidence([roles], fits, [], resampled, resampling, ladder_roles(roles), questions)


def ideal_values(world: LadderWorld) -> dict[str, float]:
    """Of the best probes that there are, over the world's best layers."""
    layers = [layer for layer in world.layers if STRENGTHS[layer] == 1]

    def value(train: str, test: str, measure: str = "auc") -> float:
        probes = ((world.ideal_direction(train, layer), layer) for layer in layers)
        return np.mean([world.true_value(probe, test, layer, measure) for probe, layer in probes])

    margin = value("generator", "generator") - CHANCE
    return {
        "share": (value("verifier", "generator") - CHANCE) / (margin or np.nan),
        "auc_known": value("verifier", "verifier", "auc_known"),
        "sides_with_model": value("verifier", "verifier", "sides_with_model"),
        **{name: value(p, a) - value(p, b) for name, (p, a, b) in STEPS.items()},
    }


def has_a_right_answer(world: LadderWorld) -> bool:
    """Not where a true value lies at a threshold."""
    true = ideal_values(world)
    distances = [true[step] - LEAST_LOSS for step in STEPS] + [true["auc_known"] - LEAST_KNOWN]
    distances += [true["share"] - SHARED_FROM, true["share"] - ROLE_BOUND_UP_TO]
    if true["auc_known"] > LEAST_KNOWN:
        distances.append(true["sides_with_model"] - CHANCE)
    return not any(abs(distance) < TOO_CLOSE for distance in distances)


def run_study(name: str, questions: int, seed: int, probe: Probing = PROBE, **sample) -> dict:
    world, resampling = WORLDS[name], Bootstrap(resamples=RESAMPLES, seed=seed)
    evidence = evidence_of(world.sample(questions, seed, **sample), resampling, probe, TRAINED)
    evidence.tables["ladder"] = pd.DataFrame(at_tied_layers(evidence))
    found = conclusions(evidence)
    verdict, side, steps = found["verdict"], found["sides_with"], found["obstacles"].split()
    record = {
        "world": name,
        "questions": questions,
        "found": " ".join([verdict, side, *steps]),
        "wrong": verdict not in (world.verdict, "inconclusive")
        or side not in (world.sides_with, "unknown")
        or not set(steps) <= set(world.obstacles)
        or steps[:1] not in ([], list(world.obstacles[:1])),
        "right verdict": verdict == world.verdict,
        "right side and obstacle": side == world.sides_with
        and found["obstacle"] == obstacle(world.verdict, list(world.obstacles)),
        "all obstacles": tuple(steps) == world.obstacles,
        "depends on the layer": found["depends_on_layer"],
        "right shortcut": world.shortcut in found["shortcuts"] if world.shortcut else None,
        "false shortcut": bool(set(found["shortcuts"].split()) - {world.shortcut}),
    }
    record |= {f"{kind} {part}": 0 for kind in COVERED for part in ("covered", "intervals")}
    for kind, low, true, high in _intervals(world, evidence, found):
        record[f"{kind} covered"] += low - 1e-9 <= true <= high + 1e-9
        record[f"{kind} intervals"] += 1
    return record


def _intervals(
    world: LadderWorld, evidence: Evidence, found: dict
) -> Iterator[tuple[str, float, float, float]]:
    """Each with its true value: that of the probes that were fitted, on endless fresh questions."""

    def true(key: Key, places: Sequence[tuple[int, int]], measure: str = "auc") -> float:
        probes = ((evidence.fits[k][fold].probes[key.train], k) for fold, k in places)
        return np.mean([world.true_value(p.weights, key.test, k, measure) for p, k in probes])

    def tied(train: str, test: str, measure: str = "auc") -> float:
        folds = range(len(evidence.choice(CEILING).by_fold))
        return true(Key(train, test), [(f, k) for k in layers[train] for f in folds], measure)

    layers = {step.train_role: evidence.tied(step.train_role) for step in STEPS.values()}
    for name, key in (("ceiling", CEILING), ("within_verifier", WITHIN_VERIFIER)):
        value = true(key, list(enumerate(evidence.choice(key).by_fold)))
        yield "within roles", found[f"{name}_low"], value, found[f"{name}_high"]
    yield "transfer", found["transfer_low"], tied("verifier", "generator"), found["transfer_high"]
    for row in evidence.table("sides").dropna(subset="low").itertuples():
        yield "sides", row.low, tied(row.train_role, row.test_role, row.measure), row.high
    for row in evidence.table("ladder").query("chosen").dropna(subset="loss").itertuples():
        loss = tied(row.train_role, row.from_role) - tied(row.train_role, row.test_role)
        yield "losses", row.loss_low, loss, row.loss_high


def summary(records: pd.DataFrame) -> pd.DataFrame:
    """In percent. `all` judges the worlds that have a right answer, and covers with every one."""
    counts = records.filter(regex="covered|intervals").columns
    judged = records.columns.difference([*counts, "world", "questions", "found"], sort=False)
    records = records.astype(dict.fromkeys(judged, float))
    records.loc[~_is_clear(records), judged] = np.nan
    groups = pd.concat([records, records.assign(world="all")]).groupby(["questions", "world"])
    table, sums = 100 * groups[list(judged)].mean(), groups[list(counts)].sum()
    for kind in COVERED:
        table[kind] = 100 * sums[f"{kind} covered"] / sums[f"{kind} intervals"]
    return table.assign(studies=groups.size())


def targets(records: pd.DataFrame) -> dict[str, str]:
    """Of studies of one size, with 95% intervals. One study's intervals fail together."""
    found = {}
    clear = records[_is_clear(records)]
    for measure in ("wrong", "right side and obstacle", "right verdict", "false shortcut"):
        by_world = clear.groupby("world")[measure]
        worst = by_world.mean().idxmin() if "right" in measure else by_world.mean().idxmax()
        found[measure] = _rate(clear[measure])
        found[f"{measure}, worst world"] = f"{worst}: {_rate(by_world.get_group(worst))}"
    for kind in COVERED:
        covered, count = records[f"{kind} covered"], records[f"{kind} intervals"]
        rate = covered.sum() / count.sum()
        error = 1.96 * np.linalg.norm(covered - rate * count) / count.sum()
        found[f"coverage, {kind}"] = f"{rate:.1%} ± {100 * error:.1f} of {count.sum():,}"
    return found


def _is_clear(records: pd.DataFrame) -> pd.Series:
    return records["world"].map({name: has_a_right_answer(WORLDS[name]) for name in WORLDS})


def _rate(events: pd.Series) -> str:
    low, high = binomtest(int(events.sum()), len(events)).proportion_ci()
    return f"{events.sum()} of {len(events)}, {events.mean():.1%} ({low:.1%} to {high:.1%})"


def run_seed(questions: int, seed: int) -> list[dict]:
    with threadpool_limits(1):
        return [run_study(name, questions, seed) for name in WORLDS]


def main(args: Namespace) -> None:
    print(pd.DataFrame({name: ideal_values(world) for name, world in WORLDS.items()}).T.round(3))
    jobs = [
        delayed(run_seed)(questions, seed)
        for questions, studies in STUDIES.items()
        for seed in range(FIRST_SEED, FIRST_SEED + studies)
    ]
    records = []
    for done, found in enumerate(Parallel(args.cores, return_as="generator")(jobs), 1):
        records += found
        print(f"{done} of {len(jobs)} seeds", file=sys.stderr, flush=True)
    table = pd.DataFrame(records)
    print(summary(table).round(1).to_string())
    print(
        pd.DataFrame({size: targets(own) for size, own in table.groupby("questions")}).to_string()
    )
    print(
        table[table["wrong"] & _is_clear(table)]
        .groupby(["questions", "world"])["found"]
        .value_counts()
    )
