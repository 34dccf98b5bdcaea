"""A monitor's calibration and threshold, set anew on other questions.

The new probability rises with the old one, so no answer changes its rank. Which answers are flagged
then owes nothing to this fit, and every right answer can set the threshold.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from roleprobe.errors import UserError
from roleprobe.monitor.evaluation import Graded, calibration_figures, flag_rates
from roleprobe.monitor.familiarity import Familiar
from roleprobe.monitor.format import Calibration, SavedMonitor
from roleprobe.monitor.reference import Reference
from roleprobe.monitor.threshold import alarm, alarm_note, one_a_question

FOLDS = 5
LEAST_SLOPE = 1e-3
# A weak pull toward the old calibration keeps the fit finite where the labels separate.
PULL = 0.1


@dataclass(frozen=True)
class Rescaling:
    slope: float
    offset: float
    flagging: dict[str, Any]

    @classmethod
    def fit(cls, rows: Graded, rate: float) -> "Rescaling":
        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            logits, away = change[0] * rows.log_odds + change[1], change - (1, 0)
            errors = expit(logits) - rows.wrong
            fit = -log_expit(np.where(rows.wrong, logits, -logits)).sum()
            gradient = np.array([errors @ rows.log_odds, errors.sum()])
            return fit + PULL * away @ away / 2, gradient + PULL * away

        bounds = [(LEAST_SLOPE, None), (None, None)]
        slope, offset = minimize(loss, np.array([1.0, 0.0]), jac=True, bounds=bounds).x.tolist()
        right = one_a_question(rows.log_odds[~rows.wrong], rows.marks[~rows.wrong])
        return cls(slope, offset, alarm(expit(slope * right + offset), rate))

    def p_wrong(self, rows: Graded) -> np.ndarray:
        return expit(self.slope * rows.log_odds + self.offset)


def require_unseen(marks: np.ndarray, reference: Reference) -> np.ndarray:
    """Which rows' questions had no part in fitting the probe."""
    unseen = ~np.isin(marks, reference.fitted)
    if (count := len(np.unique(marks[unseen]))) < FOLDS:
        raise UserError(
            f"Only {count} graded questions had no part in training this monitor, and "
            f"recalibrating needs {FOLDS}. Use other questions than the study's: about 200."
        )
    return unseen


def recalibrated(
    monitor: SavedMonitor, rows: Graded, rate: float
) -> tuple[SavedMonitor, dict[str, Any]]:
    """The new monitor, and what its recipe gives on rows that it did not see."""
    card, probe, reference = monitor
    rows = rows.only(require_unseen(rows.marks, reference))
    questions, numbers = np.unique(rows.marks, return_inverse=True)
    p_wrong, flagged = np.empty(len(numbers)), np.empty(len(numbers), bool)
    # Marks are hashes, so their order is a random one.
    for held_out in (numbers % FOLDS == fold for fold in range(FOLDS)):
        others = Rescaling.fit(rows.only(~held_out), rate)
        p_wrong[held_out] = others.p_wrong(rows.only(held_out))
        flagged[held_out] = p_wrong[held_out] > others.flagging["threshold"]
    rates = flag_rates(flagged, rows)

    found, old = Rescaling.fit(rows, rate), card.calibration
    note = f"Recalibrated on {len(questions)} questions. "
    if found.slope <= LEAST_SLOPE:
        note += "There it gave wrong answers no higher scores than right ones. "
    note += alarm_note(found.flagging, found.flagging["threshold_answers"] / len(questions))
    calibration = Calibration(
        weights=tuple(found.slope * weight for weight in old.weights),
        bias=found.slope * old.bias + found.offset,
    )
    changes = {"calibration": calibration, "recalibrated": True, "note": note}
    card = card.model_copy(
        update=found.flagging | changes | {"detection_rate": rates["detection_rate"]}
    )
    familiar = Familiar.of(one_a_question(rows.states, rows.marks))
    figures = {"questions": len(questions), **rates, **calibration_figures(p_wrong, rows.wrong)}
    figures |= {"threshold": card.threshold, "note": note}
    reference = replace(reference, familiar=familiar, calibrated=questions)
    return SavedMonitor(card, probe, reference), figures
