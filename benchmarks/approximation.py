"""What the iterated PCA and single precision do to the AUCs of a real study's activations."""

from argparse import Namespace
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.calibration import PAIRS, fit_study
from benchmarks.worlds import Sample
from roleprobe import Activations
from roleprobe.probes import basis
from roleprobe.probes.auc import auc
from roleprobe.probes.kinds import logistic
from roleprobe.probes.settings import Probing
from roleprobe.statistics.series import out_of_fold

# A small study's roles are too few rows to be approximated, so those of one kind are pooled.
POOLED = {
    "verifier": ("verifier", "reworded_verifier", "verifier_at_candidate", "forced_answer"),
    "generator": ("generator", "own_answer", "self_verifier"),
}


def pooled(stored: Activations, layer: int) -> Sample:
    tables, vectors = {}, {}
    for name, roles in POOLED.items():
        rows, states = zip(*(stored.layer(role, layer) for role in roles), strict=True)
        tables[name] = pa.concat_tables(rows)
        vectors[name] = np.concatenate([own - own.mean(0) for own in states])
    return Sample(tables, vectors)


def aucs(sample: Sample) -> np.ndarray:
    roles, fits = fit_study(sample, Probing())
    tested = [(out_of_fold(roles, fits, key), roles[key.test]) for key in PAIRS.values()]
    return np.array([auc(scores, rows.labels, rows.folds) for scores, rows in tested])


def main(args: Namespace) -> None:
    stored = Activations.open(args.study)
    for layer in stored.layers[::2]:
        sample = pooled(stored, layer)
        x = basis.standardise(sample.vectors["verifier"])[0]
        assert min(len(x) * 0.75, x.shape[1]) > basis.EXACT_UP_TO, "too small to be approximated"
        found, best = (
            np.square(x @ f(x, 256)).sum() for f in (basis.iterated_axes, basis.exact_axes)
        )
        quick = aucs(sample)
        with (
            patch.object(basis, "EXACT_UP_TO", np.inf),
            patch.object(logistic, "DOUBLE_PRECISION_UP_TO", np.inf),
        ):
            exact = aucs(sample)
        changes = ", ".join(f"{n} {c:+.4f}" for n, c in zip(PAIRS, quick - exact, strict=True))
        print(
            f"layer {layer}, {x.shape}: {found / best:.2%} of the variance; {changes}", flush=True
        )
