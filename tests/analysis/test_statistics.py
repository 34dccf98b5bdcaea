import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.calibration import fit_study
from benchmarks.worlds import World
from roleprobe.probes.choice import choose_layers
from roleprobe.probes.fits import CEILING, TRANSFER
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.permutation import permuted_labels
from roleprobe.statistics.resampling import auc_draws, resample_counts
from roleprobe.statistics.series import out_of_fold
from roleprobe.statistics.settings import Bootstrap


def test_a_resample_equals_scikit_learn_on_the_repeated_questions():
    roles, fits = fit_study(World("shared", width=16).sample(120, 0), Probing())
    settings = Bootstrap(resamples=20)
    resampled, counts = bootstrap([roles], fits, settings), resample_counts(roles, settings)
    assert (counts.sum(0) == 120).all()
    for key in resampled.null:
        rows, scores = roles[key.test], out_of_fold(roles, fits, key)
        drawn = np.repeat(np.arange(len(rows)), counts[rows.units, 7])
        folds = [drawn[rows.folds[drawn] == fold] for fold in range(5)]
        aucs = [roc_auc_score(rows.labels[fold], scores[fold]) for fold in folds]
        pairs = [np.bincount(rows.labels[fold]).prod() for fold in folds]
        assert auc_draws(resampled.tallies[key])[7] == pytest.approx(
            np.average(aucs, weights=pairs)
        )


def test_only_probes_trained_on_the_test_labels_are_widened():
    shares = {}
    for kind in ("no_signal", "shared"):
        _, fits = fit_study(World(kind, width=48).sample(1500, 0), Probing(C=1e-3))
        shares[kind] = np.mean([fit.noise[CEILING] for fit in fits])
        assert all(fit.noise[TRANSFER] == 0 for fit in fits)
    assert shares["no_signal"] > 0.6 and shares["shared"] < 0.15


def test_a_permutation_keeps_each_questions_rows_together():
    units = np.repeat(np.arange(10), 2)
    pairs, repeats = np.tile([0, 1], 10), np.repeat([0, 1] * 5, 2)
    for labels, sums in ((pairs, {1}), (repeats, {0, 2})):
        permuted = permuted_labels(labels, units, units // 5, Bootstrap(resamples=50))
        assert set(permuted.reshape(10, 2, -1).sum(1).ravel()) == sums
        assert (permuted[:10].sum(0) == labels[:10].sum()).all()
        assert permuted.std(1).all()


def test_each_fold_takes_its_own_layer_and_the_commonest_is_reported():
    choice = choose_layers([4, 8], np.array([[0.9, 0.6, 0.6], [0.5, 0.7, 0.7]]))
    assert (choice.by_fold, choice.layer) == ((4, 8, 8), 8)
