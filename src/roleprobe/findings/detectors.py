"""`detectors.csv`: every detector of the model's own errors, with what it costs and adds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from roleprobe.findings.cells import estimate, interval_columns, prefixed
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.fits import CEILING, TRANSFER, FoldFits, Key
from roleprobe.probes.rivals import (
    BEST_RIVAL,
    RIVALS,
    WITH_RIVAL,
    measure_key,
    measures_of,
    rival_key,
    usual_rival,
)
from roleprobe.prompts.ladder_names import OWN_ANSWER
from roleprobe.statistics.rejection import rejection_over_folds
from roleprobe.statistics.resampling import interval


class Detector(NamedTuple):
    key: Key
    meaning: str
    reference: str = ""
    """The detector that its gain is over."""


OWN = "self_verifier"
DETECTORS = {
    "top_probability": Detector(measure_key("top_probability"), "The answer's probability"),
    "margin": Detector(measure_key("margin"), "Its margin over the runner-up"),
    "entropy": Detector(measure_key("entropy"), "The output's entropy"),
    "own_verdict": Detector(measure_key("own_verdict"), "The model's own Yes or No"),
    "agreement": Detector(measure_key("agreement"), "The samples' agreement"),
    "sample_entropy": Detector(measure_key("sample_entropy"), "The samples' entropy"),
    "outputs": Detector(rival_key("outputs"), "Rival: the outputs"),
    "text": Detector(rival_key("text"), "Rival: those and the text", "outputs"),
    "samples": Detector(rival_key("samples"), "Rival: those and the samples", "outputs"),
    "best_rival": Detector(BEST_RIVAL, "The best rival of each fold", "outputs"),
    "generator_probe": Detector(CEILING, "The generator's probe"),
    "verifier_probe": Detector(TRANSFER, "The verifier's probe"),
    "rival_and_generator_probe": Detector(
        CEILING._replace(control=WITH_RIVAL), "Best rival and the generator's probe", "best_rival"
    ),
    "rival_and_verifier_probe": Detector(
        TRANSFER._replace(control=WITH_RIVAL), "Best rival and the verifier's probe", "best_rival"
    ),
    "answer_probe": Detector(Key(OWN_ANSWER, OWN_ANSWER), "A probe at the answer's last token"),
    "self_verifier_probe": Detector(Key(OWN, OWN), "A probe while it judges its own answer"),
}
GAINS = {"gain": "generator", "verifier_gain": "verifier"}
COLUMNS = [
    *("detector", "layer", "auc", "low", "high", "rejection_ratio", "passes", "reference"),
    *(*interval_columns("gain"), "meaning"),
]


def detectors(evidence: Evidence) -> pd.DataFrame:
    """Those that the study allows."""
    records, draws = [], {}
    for name, (key, meaning, reference) in DETECTORS.items():
        if not (evidence.has(key) and evidence.has_rungs(key.test)):
            continue
        draws[name] = evidence.of_control(key) if key.control else evidence.nested(key)
        choice = evidence.choice(key) if key.control in ("", WITH_RIVAL) else None
        fits = evidence.fits_at(choice) if choice and not key.control else evidence.control_fits
        gain = draws[name] - draws[reference] if reference else np.full(2, np.nan)
        records.append(
            {"detector": name, "layer": choice and choice.layer, **estimate(draws[name], "auc")}
            | {"rejection_ratio": rejection_over_folds(evidence.splits, fits, key)}
            | {"passes": _passes(key, evidence.control_fits), "reference": reference}
            | prefixed("gain", interval(gain))
            | {"meaning": meaning}
        )
    return pd.DataFrame(records, columns=COLUMNS)


def gains(evidence: Evidence) -> dict[str, object]:
    """For `verdict.csv`. Up to version 0.2 the outputs were the only rival."""
    controls = evidence.table("controls").set_index("control")
    outputs = tuple(controls.loc["outputs", ["auc", "low", "high"]])
    if BEST_RIVAL in evidence.control_fits[0].merit:
        tried = [name for name in RIVALS if evidence.has(rival_key(name))]
        table = evidence.table("detectors").set_index("detector")
        rival, added = usual_rival(evidence.control_fits), table[interval_columns("gain")]
        found = {name: added.loc[f"rival_and_{role}_probe"] for name, role in GAINS.items()}
        found["rival_auc"] = table.loc["best_rival", ["auc", "low", "high"]]
        found["rival_lead"] = added.loc["best_rival"]
    else:
        tried = ["outputs"] * evidence.has(rival_key("outputs"))
        rival, added = "".join(tried), controls[interval_columns("difference")]
        found = {name: added.loc[f"outputs_and_{role}_probe"] for name, role in GAINS.items()}
        found |= {"rival_auc": outputs, "rival_lead": [np.nan] * 3}
    cells: dict[str, object] = {"rival": rival, "rivals": " ".join(tried)}
    for name, values in (found | {"outputs": outputs}).items():
        cells |= prefixed(name, tuple(values))
    return cells


def _passes(key: Key, fits: Sequence[FoldFits]) -> float:
    """Beyond those that gave the answer. Reading or judging it takes one."""
    if not key.control:
        return float(key.test != "generator")
    if not key.train:
        return fits[0].passes.get(key, 0.0)
    used = measures_of(key.control if key.control in RIVALS else usual_rival(fits), fits[0])
    # Both measures of the samples come from the same passes.
    return sum(fits[0].passes.get(part, 0.0) for part in used if part.control != "sample_entropy")
