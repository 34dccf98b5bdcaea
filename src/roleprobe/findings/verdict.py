"""`verdict.csv`: the verdict, and what the other findings add to it.

The thresholds are fixed here, and are no config keys on purpose.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from roleprobe.findings.cells import interval_columns, listed, prefixed
from roleprobe.findings.detectors import gains
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.ladder import obstacles
from roleprobe.findings.sides import of_the_verifier, sides_with
from roleprobe.probes.fits import CEILING, TRANSFER, WITHIN_VERIFIER
from roleprobe.statistics.resampling import CHANCE, LEVELS, interval, reading

SHARED_FROM = 0.75
ROLE_BOUND_UP_TO = 0.25
# These overlap the two above, so that enough questions decide any true share.
PARTLY_BETWEEN = (0.1, 0.9)
NEAR_CHANCE = 0.55
NEAR_CHANCE_IF_NOT_ABOVE = 0.6
# From a 95% interval's half-width to the distance that is detected four times in five.
POWER = (1.96 + 0.84) / 1.96
PLAUSIBLE_TRUTHS = 41
GROWTHS = np.geomspace(1.2, 1000, 38)


@dataclass(frozen=True)
class Grounds:
    """Draws of each role's own AUC, and of the transfer at each of the verifier's tied layers."""

    ceiling: np.ndarray
    verifier: np.ndarray
    transfers: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> "Grounds":
        transfers = np.array([evidence.at(TRANSFER, k) for k in evidence.tied("verifier")])
        return cls(evidence.nested(CEILING), evidence.nested(WITHIN_VERIFIER), transfers)

    @property
    def transfer(self) -> np.ndarray:
        return self.transfers.mean(0)

    def share(self) -> tuple[float, float, float]:
        """How much of the ceiling's margin over chance transfer recovers, with its interval.

        A resample in which the ceiling has no margin could mean any share, so it counts against
        both ends.
        """
        shares = _shares(self.transfer, self.ceiling)
        low = np.quantile(np.nan_to_num(shares[1:]), LEVELS[0], method="lower")
        high = np.quantile(np.nan_to_num(shares[1:], nan=np.inf), LEVELS[1], method="higher")
        return float(shares[0]), float(low), float(high)

    def layer_shares(self) -> np.ndarray:
        return _shares(self.transfers[:, 0], self.ceiling[:1])

    def depends_on_layer(self) -> bool:
        _, low, high = interval(self.transfer)
        return bool(np.ptp(self.transfers[:, 0]) > high - low)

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
        if low >= SHARED_FROM and self.layer_shares().min() >= SHARED_FROM:
            return "shared"
        if high <= ROLE_BOUND_UP_TO and self.layer_shares().max() <= ROLE_BOUND_UP_TO:
            return "role_bound"
        if low > PARTLY_BETWEEN[0] and high < PARTLY_BETWEEN[1]:
            return "partly_shared"
        return "inconclusive"

    def questions_needed(self, questions: int) -> list[int | None]:
        """About how many would decide, if the errors fall with the root of the number.

        That depends on the true AUCs, for which some resamples stand in: this gives the median
        over those, and the 10th and 90th percentiles. None is more than is practical.
        """
        draws = np.vstack([self.ceiling, self.verifier, self.transfers])
        errors = (draws - draws[:, :1]) * POWER

        def least_growth(truth: np.ndarray) -> float:
            def decides(growth: float) -> bool:
                future = truth + errors / np.sqrt(growth)
                return Grounds(future[0], future[1], future[2:]).verdict() != "inconclusive"

            return [*GROWTHS, np.inf][bisect_left(GROWTHS, True, key=decides)]

        growths = [least_growth(truth) for truth in draws.T[:PLAUSIBLE_TRUTHS, :, None]]
        needed = questions * np.quantile(growths, (0.5, 0.1, 0.9), method="nearest")
        return [int(float(f"{number:.2g}")) if number < np.inf else None for number in needed]


def verdict(evidence: Evidence) -> pd.DataFrame:
    grounds, controls = Grounds.of(evidence), evidence.table("controls").set_index("control")
    cells = conclusions(evidence) | gains(evidence)
    more_would_help = cells["verdict"] == "inconclusive" and not cells["depends_on_layer"]
    needed = grounds.questions_needed(evidence.questions) if more_would_help else [None] * 3
    cells |= {
        "questions": evidence.questions,
        **dict(zip(interval_columns("questions_needed"), needed, strict=True)),
        "controls_left_out": " ".join(controls.index[controls["auc"].isna()]),
    }
    return pd.DataFrame([cells])


def conclusions(evidence: Evidence) -> dict[str, object]:
    """All that rests on the study's own probes alone."""
    grounds, layers, sides = (
        Grounds.of(evidence),
        evidence.tied("verifier"),
        evidence.table("sides"),
    )
    name, steps = grounds.verdict(), obstacles(evidence.table("ladder"))
    shortcuts = evidence.table("shortcuts").set_index("shortcut")
    null_low, null_high = evidence.permuted_band(layers)
    return {
        "verdict": name,
        "sides_with": sides_with(sides),
        "obstacle": obstacle(name, steps),
        "obstacles": " ".join(steps),
        "shortcuts": " ".join(shortcuts.index[shortcuts["explains"].astype(bool)]),
        "partial_shortcuts": " ".join(shortcuts.index[shortcuts["explains_part"].astype(bool)]),
        **prefixed("share", grounds.share()),
        **prefixed("transfer", interval(grounds.transfer)),
        **prefixed("ceiling", interval(grounds.ceiling)),
        **prefixed("within_verifier", interval(grounds.verifier)),
        "layer": evidence.choice(WITHIN_VERIFIER).layer,
        "layers": listed(layers),
        **prefixed("verifier_at_layer", interval(evidence.over(WITHIN_VERIFIER, layers))),
        "transfer_least": grounds.transfers[:, 0].min(),
        "transfer_most": grounds.transfers[:, 0].max(),
        "share_least": grounds.layer_shares().min(),
        "share_most": grounds.layer_shares().max(),
        "depends_on_layer": grounds.depends_on_layer(),
        **prefixed("sides_with_model", tuple(of_the_verifier(sides).loc["sides_with_model"])),
        "null_low": null_low,
        "null_high": null_high,
        "beats_null": bool(grounds.transfer[0] > null_high),
        "inverted": _is_inverted(evidence, layers),
        "inverted_at_matched_layer": _is_inverted(evidence, [evidence.matched_layer]),
        "explained_by_confidence": shortcuts["explains"].get("confidence"),
        "roles_without_signal": " ".join(grounds.silent_roles()),
    }


def obstacle(verdict: str, steps: list[str]) -> str:
    if verdict == "shared":
        return "none"
    return steps[0] if steps and verdict != "no_signal" else "unknown"


def _shares(transfer: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    return np.maximum(transfer - CHANCE, 0) / np.where(ceiling > CHANCE, ceiling - CHANCE, np.nan)


def _is_inverted(evidence: Evidence, layers: list[int]) -> bool:
    """Below 0.5 is not enough: a probe that has learnt nothing can land there too."""
    transfer = evidence.over(TRANSFER, layers)
    works_at_home = interval(evidence.over(WITHIN_VERIFIER, layers))[1] > CHANCE
    below_null = np.less(transfer[0], evidence.permuted_band(layers)[0])
    return bool(reading(transfer) == "inverted" and works_at_home and below_null)
