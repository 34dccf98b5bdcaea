"""The verdict. Its thresholds are fixed here, and are no config keys on purpose."""

from dataclasses import dataclass

import numpy as np

from roleprobe.statistics.resampling import CHANCE, interval
from roleprobe.statistics.share import Share

SHARED_FROM = 0.75
ROLE_BOUND_UP_TO = 0.25
# These overlap the two above, so that enough questions decide any true share.
PARTLY_BETWEEN = (0.1, 0.9)
NEAR_CHANCE = 0.55
NEAR_CHANCE_IF_NOT_ABOVE = 0.6
# From a 95% interval's half-width to the distance that is detected four times in five.
POWER = (1.96 + 0.84) / 1.96
PLAUSIBLE_TRUTHS = 21


@dataclass(frozen=True)
class Findings:
    """Draws of three AUCs, each at the layers that the training folds chose."""

    ceiling: np.ndarray
    verifier: np.ndarray
    transfer: np.ndarray

    def share(self) -> tuple[float, float, float]:
        """How much of the ceiling's margin over chance transfer recovers, with its interval."""
        return Share.of(self.transfer, self.ceiling).interval()

    def silent_roles(self) -> list[str]:
        """The roles whose own AUC is shown to be near chance."""
        own = {"generator": interval(self.ceiling), "verifier": interval(self.verifier)}
        return [
            role
            for role, (_, low, high) in own.items()
            if high < (NEAR_CHANCE if low > CHANCE else NEAR_CHANCE_IF_NOT_ABOVE)
        ]

    def verdict(self) -> str:
        if self.silent_roles():
            return "no_signal"
        if not all(interval(own)[1] > CHANCE for own in (self.ceiling, self.verifier)):
            return "inconclusive"
        _, low, high = self.share()
        if low >= SHARED_FROM:
            return "shared"
        if high <= ROLE_BOUND_UP_TO:
            return "role_bound"
        if low > PARTLY_BETWEEN[0] and high < PARTLY_BETWEEN[1]:
            return "partly_shared"
        return "inconclusive"

    def questions_needed(self, questions: int) -> int | None:
        """About how many would decide, if the errors fall with the root of the number.

        That depends on the true AUCs, so this is the median over plausible ones: some resamples.
        """
        draws = np.array([self.ceiling, self.verifier, self.transfer])
        errors, truths = draws - draws[:, :1], draws.T[:PLAUSIBLE_TRUTHS, :, None]
        for growth in np.geomspace(1.2, 1000, 38):
            futures = (Findings(*(truth + errors * POWER / np.sqrt(growth))) for truth in truths)
            if np.mean([future.verdict() != "inconclusive" for future in futures]) >= 0.5:
                return int(float(f"{questions * growth:.2g}"))
        return None
