import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.worlds import World
from roleprobe.analysis.in_memory import Analysis
from roleprobe.monitor.export import alarm_threshold
from roleprobe.probes.outputs import CONFIDENCE_COLUMNS, confidence_features
from roleprobe.probes.settings import Probing


@pytest.mark.slow
def test_a_monitor_is_calibrated_on_fresh_planted_questions():
    world = World("orthogonal", 32)
    analysis = Analysis(world.sample(2000, 0).activations(), Probing(folds=4, seed=0))
    fitted, labels = analysis["fitted_monitor"], analysis["splits"][0]["generator"].labels
    assert fitted.calibration.uses_confidence

    fresh = world.sample(20_000, 1)
    table = fresh.tables["generator"].to_pandas()
    p_wrong = fitted.calibration.p_wrong(
        fitted.probe.score(fresh.vectors["generator"]),
        confidence_features(*table[list(CONFIDENCE_COLUMNS)].T.values),
    )
    bins = table.assign(p=p_wrong).groupby(pd.qcut(p_wrong, 5))[["label", "p"]].mean()
    np.testing.assert_allclose(bins["label"], bins["p"], atol=0.04)
    held_out = roc_auc_score(labels, fitted.held_out)
    assert roc_auc_score(table["label"], p_wrong) == pytest.approx(held_out, abs=0.025)
    assert held_out > roc_auc_score(labels, fitted.confidence_alone) + 0.05
    threshold = alarm_threshold(fitted.calibrated[labels == 0], 0.1)
    assert (p_wrong[table["label"] == 0] > threshold).mean() == pytest.approx(0.1, abs=0.025)
