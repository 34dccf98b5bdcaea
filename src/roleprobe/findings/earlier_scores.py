"""What releases up to 0.2 did not store beside their scores, as far as their tables give it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from roleprobe.activations.formats import ROW_COLUMNS
from roleprobe.files.csv_files import Tables
from roleprobe.findings.controls import CONTROLS
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER, Key, LayerFits
from roleprobe.probes.rows import Rows, Splits
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.resampling import auc_draws, interval

RECOMPUTED = ("verdict", "sides", "ladder", "shortcuts", "headline", "paper")
WARNING = (
    "These findings were recomputed from the scores of an earlier release, which hold no subjects "
    "and no prompt lengths, so those two shortcuts are not tested. The controls are as that "
    "release found them."
)
SIGNALS = {
    WITHIN_VERIFIER: "within_verifier",
    CEILING: "within_generator",
    TRANSFER: "transfer_selected",
}


def folds_and_draws(scores: pd.DataFrame) -> tuple[int, int]:
    """A question lies in one fold of each draw."""
    draws = scores.loc[scores["question_id"] == scores["question_id"].iloc[0], "fold"].nunique()
    return int(scores["fold"].max() + 1) // draws, draws


def rows_of(own: pd.DataFrame, controls: pd.DataFrame) -> Splits:
    """Each id counts as one question. The top probability is a detector's score, turned back."""
    folds, draws = folds_and_draws(own)
    at_home = own[(own["train_role"] == own["test_role"]) & (own["layer"] == own["layer"].iloc[0])]
    at_home = at_home.assign(unit=pd.factorize(at_home["question_id"], sort=True)[0])
    doubt = controls.query("control == 'top_probability' and fold < @folds")["score"].to_numpy()
    splits: list[dict[str, Rows]] = [{} for _ in range(draws)]
    for (role, draw), rows in at_home.groupby(["test_role", at_home["fold"] // folds], sort=False):
        known = rows.assign(fold=rows["fold"] % folds)
        if role == "generator" and len(doubt):
            known["top_probability"] = expit(-doubt)
        columns = {
            name: pa.array(known[name], kind) if name in known else pa.nulls(len(known), kind)
            for name, kind in zip(ROW_COLUMNS.names, ROW_COLUMNS.types, strict=True)
        }
        splits[draw][role] = Rows(pa.table(columns | {n: known[n] for n in ("unit", "fold")}))
    return splits


def complete(
    splits: Splits, fits: LayerFits, resampled: Mapping[int, Resampled], stored: Tables
) -> None:
    """Gives the fits the choices, widenings and permuted bands that the stored tables show."""
    usual = stored["headline"].set_index("signal")["layer"]
    for row in stored["chosen_layers"].itertuples():
        key = Key(row.train_role, row.test_role)
        for layer, folds in fits.items():
            # The half settles a tie in frequency as it was settled then.
            is_usual = layer == usual.get(SIGNALS.get(key))
            folds[row.fold].merit[key] = (layer == row.layer) + is_usual / 2
    for row in stored["layer_sweep"].itertuples():
        key, noise = Key(row.train_role, row.test_role), 0.0
        _, low, high = interval(auc_draws(resampled[row.layer].tallies[key]))
        if splits[0][key.test].shares_labels_with(splits[0][key.train]) and high > low:
            noise = float(np.clip(((row.high - row.low) / (high - low)) ** 2 - 1, 0, 1))
        for fit in fits[row.layer]:
            fit.noise[key] = noise
            if key == TRANSFER and hasattr(row, "null_low"):
                # Two probes at each end have the band's quantiles.
                fit.permuted_pairs = np.repeat([[row.null_low, row.null_high], [1, 1]], 2, axis=1)


def kept_tables(stored: Tables) -> Tables:
    controls = [name for members in CONTROLS.values() for name in members]
    warning = pd.DataFrame({"warning": ["old_scores"], "message": [WARNING]})
    others = stored["warnings"].query("warning != 'old_scores'")
    current = stored["controls"][stored["controls"]["control"].isin(controls)]
    return {
        "controls": current.reset_index(drop=True),
        "warnings": pd.concat([others, warning], ignore_index=True),
    }
