"""Whether new states lie where those that a monitor was set on lay."""

import math
from collections import deque
from dataclasses import dataclass
from threading import Lock

import numpy as np
from scipy.special import betaln

USUAL_SHARE = 0.95
LEAST_ROWS = 3
# Keeps a coordinate that hardly varies from deciding every distance.
VARIANCE_FLOOR = 0.01
WINDOW = 200
# A warning needs this share of far inputs, and so many that chance is ruled out at every look.
LEAST_FAR_SHARE = 0.25
CHANCE_LIMIT = 1e-5
# Beyond this multiple of the largest known distance, one input is enough.
REMOTE = 2.0


@dataclass(frozen=True)
class Familiar:
    mean: np.ndarray
    scale: np.ndarray
    distances: np.ndarray
    """Of each known state from all the others, sorted."""

    @classmethod
    def of(cls, states: np.ndarray) -> "Familiar | None":
        """One state a question. None where there are too few, or all are alike."""
        count = len(states)
        if count < LEAST_ROWS or not np.ptp(states, axis=0).any():
            return None
        mean = states.mean(0, dtype=np.float64)
        squares = np.square(states - mean)
        total = squares.sum(0)
        floor = VARIANCE_FLOOR * (np.median(total) or total.mean()) / count
        # Each state against the mean and variance of the others, as a new state will be measured.
        lever = count / (count - 1)
        others = np.maximum(total - lever * squares, 0) / (count - 1) + floor
        distances = np.sqrt((lever**2 * squares / others).mean(1))
        return cls(mean, np.sqrt(total / count + floor), np.sort(distances))

    def distance(self, state: np.ndarray) -> float:
        """In standard deviations, as a root mean square over the coordinates."""
        return float(np.sqrt(np.square((state - self.mean) / self.scale).mean()))

    @property
    def rank(self) -> int:
        count = len(self.distances)
        return min(math.ceil((count + 1) * USUAL_SHARE), count)

    def is_far(self, distance: float) -> bool:
        return bool(distance > self.distances[self.rank - 1])


class Drift:
    """Follows the latest inputs, since one far input in twenty is to be expected."""

    def __init__(self, familiar: Familiar) -> None:
        self._familiar = familiar
        self._latest: deque[bool] = deque(maxlen=WINDOW)
        self._has_warned = False
        self._lock = Lock()

    def warning(self, distance: float) -> str | None:
        """Takes the next input's distance. Speaks once, until the inputs have come back."""
        with self._lock:
            return self._warning(distance)

    def _warning(self, distance: float) -> str | None:
        known = self._familiar
        self._latest.append(known.is_far(distance))
        far, seen = sum(self._latest), len(self._latest)
        if self._has_warned:
            self._has_warned = seen < WINDOW or far > seen * LEAST_FAR_SHARE / 2
            return None
        if far >= seen * LEAST_FAR_SHARE and self._chance_of(far, seen) < CHANCE_LIMIT:
            found = f"{far} of the last {seen} inputs lie"
        elif distance > REMOTE * known.distances[-1]:
            found = "An input lies very"
        else:
            return None
        self._has_warned = True
        return (
            f"{found} far from those that the monitor was trained or recalibrated on, so its "
            "`p_wrong` and false-alarm rate may not hold. Measure them with `roleprobe evaluate`, "
            "and set them anew with `--recalibrate`."
        )

    def _chance_of(self, far: int, seen: int) -> float:
        """Of so many or more, where nothing has changed: the tail of a beta-binomial law."""
        within = self._familiar.rank
        beyond, counts = len(self._familiar.distances) + 1 - within, np.arange(far, seen + 1)
        ways = -np.log(seen + 1) - betaln(seen - counts + 1, counts + 1)
        odds = betaln(counts + beyond, seen - counts + within) - betaln(beyond, within)
        return float(np.exp(ways + odds).sum())
