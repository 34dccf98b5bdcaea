"""Writes the monitor with its threshold and its measured worth, and what abstaining buys."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd

from roleprobe.models.settings import Checkpoint
from roleprobe.monitor.format import Calibration, Card, Estimate, write_monitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Rows, fold_count, read_roles
from roleprobe.prompts.settings import RoleSet
from roleprobe.statistics.resampling import auc_draws, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables.cells import estimate
from roleprobe.tables.csv_files import write_table
from roleprobe.tensors import read_tensors

COVERAGES = np.arange(2, 21) / 20


def export_monitor(
    rows: Path,
    fitted: Path,
    extracted: Path,
    model: Checkpoint,
    role_set: RoleSet,
    readout: str,
    kind: str,
    settings: Monitoring,
    bootstrap: Bootstrap,
    out: Path,
    risk: Path,
) -> None:
    roles, (tensors, notes) = read_roles(rows), read_tensors(fitted)
    generator, counts = roles["generator"], resample_counts(roles, bootstrap)
    run = json.loads((extracted / "run.json").read_bytes())
    scores = {"monitor": tensors["held_out"], "confidence": tensors["confidence_alone"]}
    own, alone = (
        auc_draws(tally(values, generator, counts, fold_count(roles)), noise)
        for values, noise in zip(scores.values(), (notes["noise"], 0.0), strict=True)
    )
    gain = Estimate(**estimate(own - alone))
    right, wrong = (tensors["calibrated"][generator.labels == label] for label in (0, 1))
    threshold = alarm_threshold(right, settings.false_alarm_rate)
    verdict = "beats" if gain.low > 0 else "is no better than"
    card = Card(
        model=model,
        identity=run["identity"],
        prompt=RoleSet(system=role_set.system, roles=role_set.roles[:1]),
        example_prompt_hash=run["example_prompt_hash"],
        multiple_choice=bool(generator.column("options").all()),
        layer=notes["layer"],
        readout=readout,
        probe_kind=kind,
        calibration=Calibration(**notes["calibration"]),
        false_alarm_rate=settings.false_alarm_rate,
        threshold=threshold,
        detection_rate=float((wrong > threshold).mean()),
        held_out_auc=Estimate(**estimate(own)),
        confidence_auc=Estimate(**estimate(alone)),
        gain_over_confidence=gain,
        beats_confidence=gain.low > 0,
        note=f"On these questions the monitor {verdict} the model's output confidence alone: "
        f"held-out AUC {own[0]:.3f} against {alone[0]:.3f}, a difference of {gain.value:+.3f} "
        f"(95% interval {gain.low:+.3f} to {gain.high:+.3f}).",
    )
    write_monitor(card, Probe.from_tensors(tensors, "probe/"), out)
    write_table(risk_coverage(scores, generator, counts), risk)


def alarm_threshold(right: np.ndarray, rate: float) -> float:
    """A new right answer exceeds this order statistic with a probability of at most `rate`."""
    rank = math.ceil((len(right) + 1) * (1 - rate) - 1e-9)
    return float(np.sort(right)[rank - 1]) if rank <= len(right) else 1.0


def risk_coverage(scores: dict[str, np.ndarray], rows: Rows, counts: np.ndarray) -> pd.DataFrame:
    """The error rate among the answers that are kept, when the most suspect ones are withheld."""
    records = []
    for detector, values in scores.items():
        order = np.argsort(values, kind="stable")
        for coverage in COVERAGES:
            kept = order[: math.ceil(coverage * len(order) - 1e-9)]
            weights = counts[rows.units[kept]]
            answered = weights.sum(0)
            errors = weights[rows.labels[kept] == 1].sum(0)
            risk = errors / np.where(answered > 0, answered, np.nan)
            records.append({"detector": detector, "coverage": coverage, **estimate(risk, "risk")})
    return pd.DataFrame(records)
