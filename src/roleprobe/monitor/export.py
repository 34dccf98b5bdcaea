"""The monitor with its threshold and its measured worth, and what abstaining buys."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from roleprobe.monitor.fitting import FittedMonitor
from roleprobe.monitor.format import Card, Estimate, read_monitor, write_monitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.probe import Probe
from roleprobe.probes.rows import Rows, Splits, fold_count
from roleprobe.prompts.settings import RoleSet
from roleprobe.statistics.resampling import auc_draws, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables.cells import estimate
from roleprobe.tables.csv_files import as_stored, read_table, write_table

COVERAGES = np.arange(2, 21) / 20


class ExportedMonitor(NamedTuple):
    card: Card
    probe: Probe
    risk: pd.DataFrame


def export_monitor(
    splits: Splits,
    fitted_monitor: FittedMonitor | None,
    record: Mapping[str, Any] | None,
    monitoring: Monitoring,
    resampling: Bootstrap,
) -> ExportedMonitor | None:
    """None where it is not known which model and prompts the activations came from."""
    if record is None or fitted_monitor is None:
        return None
    roles, fitted = splits[0], fitted_monitor
    generator, counts = roles["generator"], resample_counts(roles, resampling)
    scores = {"monitor": fitted.held_out, "confidence": fitted.confidence_alone}
    own, alone = (
        auc_draws(tally(values, generator, counts, fold_count(roles)), noise)
        for values, noise in zip(scores.values(), (fitted.noise, 0.0), strict=True)
    )
    gain = Estimate(**estimate(own - alone))
    right, wrong = (fitted.calibrated[generator.labels == label] for label in (0, 1))
    threshold = alarm_threshold(right, monitoring.false_alarm_rate)
    verdict = "beats" if gain.low > 0 else "is no better than"
    role_set = RoleSet.model_validate(record["role_set"])
    card = Card(
        model=record["checkpoint"],
        identity=record["identity"],
        prompt=RoleSet(system=role_set.system, roles=role_set.roles[:1]),
        example_prompt_hash=record["example_prompt_hash"],
        examples=record.get("examples"),
        multiple_choice=bool(generator.column("options").all()),
        layer=fitted.layer,
        readout=record["readout"],
        final_norm=record["final_norm"],
        probe_kind=fitted.kind,
        calibration=fitted.calibration,
        false_alarm_rate=monitoring.false_alarm_rate,
        threshold=threshold,
        detection_rate=float((wrong > threshold).mean()),
        held_out_auc=Estimate(**estimate(own)),
        confidence_auc=Estimate(**estimate(alone)),
        gain_over_confidence=gain,
        beats_confidence=gain.low > 0,
        note=f"On these questions the monitor {verdict} a detector fitted on the answer's top "
        f"probability, margin and entropy: held-out AUC {own[0]:.3f} against {alone[0]:.3f}, a "
        f"difference of {gain.value:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f}).",
    )
    return ExportedMonitor(card, fitted.probe, as_stored(risk_coverage(scores, generator, counts)))


def write_exported(monitor: ExportedMonitor, folder: Path, risk: Path) -> None:
    write_monitor(monitor.card, monitor.probe, folder)
    write_table(monitor.risk, risk)


def read_exported(folder: Path, risk: Path) -> ExportedMonitor:
    return ExportedMonitor(*read_monitor(folder), read_table(risk))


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
