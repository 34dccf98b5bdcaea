"""The alarm threshold, by split conformal prediction."""

import math
from typing import Any

import numpy as np
from scipy.special import betaincinv

from roleprobe.statistics.resampling import LEVELS

NEVER = 1.0


def right_answers_needed(rate: float) -> int:
    """The fewest that allow any flag."""
    return math.ceil(1 / rate - 1 - 1e-9)


def one_a_question(values: np.ndarray, questions: np.ndarray) -> np.ndarray:
    """Repeats of a question are not independent draws, so only the first counts."""
    return values[np.sort(np.unique(questions, return_index=True)[1])]


def alarm(right: np.ndarray, rate: float) -> dict[str, Any]:
    """The card's keys for a threshold that is set on these right answers' `p_wrong`."""
    count = len(right)
    rank = max(math.ceil((count + 1) * (1 - rate) - 1e-9), 1)
    # A new right answer exceeds this order statistic with a probability of at most `rate`. Over
    # samples, the share of all that do follows a beta law.
    spread = betaincinv(count + 1 - rank, rank, LEVELS) if rank <= count else (0.0, 0.0)
    return {
        "false_alarm_rate": rate,
        "threshold": float(np.sort(right)[rank - 1]) if rank <= count else NEVER,
        "threshold_answers": count,
        "false_alarm_range": tuple(map(float, spread)),
    }


def alarm_note(found: dict[str, Any], right_per_question: float) -> str:
    """`right_per_question` is how many answers for the threshold one more question brings."""
    rate, count = found["false_alarm_rate"], found["threshold_answers"]
    if count >= (needed := right_answers_needed(rate)):
        low, high = found["false_alarm_range"]
        return (
            f"Its threshold is set for {rate * 100:g}% false alarms on {count} right answers that "
            f"fitted nothing, so on questions like these the real rate lies between {low:.1%} and "
            f"{high:.1%} (95%)."
        )
    enough = f"about {math.ceil(needed / right_per_question)}" if count else "more"
    return (
        f"It never flags: a threshold for {rate * 100:g}% false alarms needs {needed} right "
        f"answers that fitted nothing, and it has {count}. Use {enough} questions, or allow "
        "more false alarms."
    )
