"""Each monitor with its threshold and its measured worth, and what abstaining buys."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from roleprobe.activations.record import witness_of
from roleprobe.files.csv_files import as_stored, read_table, write_table
from roleprobe.findings.cells import estimate
from roleprobe.monitor.fitting import THRESHOLD_FOLD, FittedMonitor
from roleprobe.monitor.format import Card, Estimate, SavedMonitor, read_monitor, write_monitor
from roleprobe.monitor.reference import Witness
from roleprobe.monitor.settings import Monitoring
from roleprobe.monitor.threshold import NEVER, alarm, alarm_note, one_a_question
from roleprobe.probes.rivals import IN_WORDS
from roleprobe.probes.rows import Roles, Rows, Splits, fold_count, question_count
from roleprobe.prompts.ladder_names import OWN_ANSWER
from roleprobe.prompts.settings import RoleSet
from roleprobe.statistics.resampling import auc_draws, resample_counts, tally
from roleprobe.statistics.settings import Bootstrap

log = logging.getLogger(__name__)

COVERAGES = np.arange(2, 21) / 20


class ExportedMonitor(NamedTuple):
    saved: SavedMonitor
    risk: pd.DataFrame


def export_monitor(
    splits: Splits,
    fitted_monitors: Mapping[str, FittedMonitor],
    record: Mapping[str, Any] | None,
    monitoring: Monitoring,
    resampling: Bootstrap,
) -> ExportedMonitor | None:
    """None where it is not known which model and prompts the activations came from."""
    if record is None or not (fitted := fitted_monitors.get("generator")):
        return None
    counts = resample_counts(splits[0], resampling)
    scores = {"monitor": fitted.held_out, "confidence": fitted.confidence_alone}
    return ExportedMonitor(
        _saved("generator", splits[0], fitted, record, monitoring, counts),
        as_stored(risk_coverage(scores, splits[0]["generator"], counts)),
    )


def export_answer_monitor(
    splits: Splits,
    fitted_monitors: Mapping[str, FittedMonitor],
    record: Mapping[str, Any] | None,
    monitoring: Monitoring,
    resampling: Bootstrap,
) -> SavedMonitor | None:
    if record is None or not (fitted := fitted_monitors.get(OWN_ANSWER)):
        return None
    counts = resample_counts(splits[0], resampling)
    return _saved(OWN_ANSWER, splits[0], fitted, record, monitoring, counts)


def write_exported(monitor: ExportedMonitor, folder: Path, risk: Path) -> None:
    write_monitor(monitor.saved, folder)
    write_table(monitor.risk, risk)


def read_exported(folder: Path, risk: Path) -> ExportedMonitor:
    return ExportedMonitor(read_monitor(folder), read_table(risk))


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


def _against_rival(
    fitted: FittedMonitor, generator: Rows, counts: np.ndarray
) -> tuple[dict[str, Any], str]:
    """The card's fields, and a sentence for its note."""
    if not (rivalry := fitted.rivalry):
        return {}, ""
    draws = rivalry.draws(generator, counts)
    figures = {name: Estimate(**estimate(found)) for name, found in draws.items()}
    gain = figures["gain_over_rival"]
    return {"rival": rivalry.rival, **figures}, (
        f"Its probe {'adds' if gain.low > 0 else 'is not shown to add'} to the best rival "
        f"({IN_WORDS[rivalry.rival]}): {gain.value:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) on "
        f"top of {figures['rival_auc'].value:.3f}. "
    )


def _saved(
    role: str,
    roles: Roles,
    fitted: FittedMonitor,
    record: Mapping[str, Any],
    monitoring: Monitoring,
    counts: np.ndarray,
) -> SavedMonitor:
    rows = roles[role]
    own, alone = (
        auc_draws(tally(values, rows, counts, fold_count(roles)), noise)
        for values, noise in ((fitted.held_out, fitted.noise), (fitted.confidence_alone, 0.0))
    )
    gain = Estimate(**estimate(own - alone))
    kept_out = rows.folds == THRESHOLD_FOLD
    is_right = rows.labels[kept_out] == 0
    right = one_a_question(fitted.calibrated[is_right], rows.units[kept_out][is_right])
    flagging = alarm(right, monitoring.false_alarm_rate)
    caught = fitted.calibrated[~is_right] > flagging["threshold"]
    role_set = RoleSet.model_validate(record["role_set"])
    prompt = role_set.roles[role_set.names.index(role)]
    name = "answer monitor" if role == OWN_ANSWER else "monitor"
    of_threshold = alarm_note(flagging, len(right) / question_count(roles))
    if flagging["threshold"] >= NEVER:
        log.warning("A saved monitor gives `p_wrong` only. %s", of_threshold)
    no_gain = "is worse than" if gain.high < 0 else "is not shown to beat"
    verdict = "beats" if gain.low > 0 else no_gain
    against_rival, of_rival = _against_rival(fitted, roles["generator"], counts)
    card = Card(
        model=record["checkpoint"],
        identity=record["identity"],
        prompt=RoleSet(system=role_set.system, roles=(prompt,)),
        example_prompt_hash=record["example_prompt_hash"],
        examples=record.get("examples"),
        whole_replies=record.get("logged_answers", "none") != "none" or prompt.reasoning_tokens > 0,
        multiple_choice=bool(rows.column("options").all()),
        options=mode(rows.column("options").tolist()),
        layer=fitted.layer,
        readout=record["readout"],
        final_norm=record["final_norm"],
        probe_kind=fitted.kind,
        trained_on_forced_answers=fitted.uses_forced,
        calibration=fitted.calibration,
        **flagging,
        detection_rate=float(caught.mean()) if len(caught) else None,
        held_out_auc=Estimate(**estimate(own)),
        confidence_auc=Estimate(**estimate(alone)),
        gain_over_confidence=gain,
        beats_confidence=gain.low > 0,
        **against_rival,
        note=f"On these questions the {name} {verdict} a detector fitted on the answer's top "
        f"probability, margin and entropy: held-out AUC {own[0]:.3f} against {alone[0]:.3f}, a "
        f"difference of {gain.value:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f}). "
        + of_rival
        + of_threshold,
    )
    witness = witness_of(record, fitted.layer)
    reference = replace(fitted.reference, witness=Witness(*witness) if witness else None)
    return SavedMonitor(card, fitted.probe, reference)
