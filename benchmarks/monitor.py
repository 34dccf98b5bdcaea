"""A saved monitor on questions that it never saw, beside the model's output confidence."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks.setting import sample
from roleprobe.scoring import Monitor

BINS = 5


def calibration_error(wrong: np.ndarray, predicted: np.ndarray) -> float:
    """The mean distance between predicted and real error rates, over equally full bins."""
    bins = np.array_split(np.argsort(predicted), BINS)
    return np.mean([abs(predicted[rows].mean() - wrong[rows].mean()) for rows in bins])


def main(args: Namespace) -> None:
    study = Path(args.study)
    seen = set(pd.read_parquet(study / "answers/generator.parquet")["group"])
    drawn = sample(args.source, args.questions)
    items = [item for item in drawn if item.question.group not in seen]
    scored = pd.DataFrame(
        Monitor(study / "monitor", cache=Path("cache")).score([i.question for i in items])
    )
    wrong = (scored["answer"] != [item.gold for item in items]).to_numpy()
    print(f"{len(items)} unseen questions, {wrong.mean():.3f} wrong")
    flagged = scored["flagged"].to_numpy(bool)
    print(
        f"flagged: {flagged[wrong].mean():.2f} of the errors, "
        f"{flagged[~wrong].mean():.2f} of the rest"
    )
    for name, column in (("monitor", scored["p_wrong"]), ("confidence", 1 - scored["confidence"])):
        predicted = column.to_numpy(float)
        resampled = bootstrap(
            (wrong, predicted),
            roc_auc_score,
            paired=True,
            n_resamples=2000,
            method="percentile",
            rng=0,
        )
        low, high = resampled.confidence_interval
        print(
            f"{name}: AUC {roc_auc_score(wrong, predicted):.3f} ({low:.3f} to {high:.3f}), "
            f"mean prediction {predicted.mean():.3f}, "
            f"Brier {brier_score_loss(wrong, predicted):.3f}, "
            f"calibration error {calibration_error(wrong, predicted):.3f}"
        )
