"""The ladder from verifier to generator, and the step on it at which the probe is lost."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from roleprobe.probes.fits import Key
from roleprobe.prompts.ladder_names import AT_CANDIDATE
from roleprobe.statistics.resampled_aucs import Choice, ResampledAucs
from roleprobe.statistics.resampling import CHANCE, interval
from roleprobe.statistics.share import Interval, Share

LATER_STEPS = {"role": "forced_answer", "label": "own_answer", "timing": "generator"}
# By the probe that climbs: each step, and the role that it leads to. The reworded verifier is read
# at another token than the candidate's, so for that probe it would change two things at once.
LADDERS = {
    "verifier": {"start": "verifier", "wording": "reworded_verifier", **LATER_STEPS},
    AT_CANDIDATE: {"start": AT_CANDIDATE, **LATER_STEPS},
}
LEAST_LOSS = 0.25
# Of the self-verifier's share. They overlap, so that enough questions decide any true one.
STAYS_ABOVE, FALLS_BELOW = 0.75, 0.9
UNKNOWN: Interval = (np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Rung:
    step: str
    role: str
    auc: np.ndarray
    ceiling: np.ndarray
    """The rung's own probe, at its own best layers."""
    spans: tuple[str, ...]
    """The steps since the last rung that has a signal of its own, this one included."""

    @property
    def share(self) -> Share:
        return Share.of(self.auc, self.ceiling)

    @property
    def has_signal(self) -> bool:
        return interval(self.ceiling)[1] > CHANCE


class Climb:
    """One frozen probe on every rung. Rungs without a signal of their own count for nothing."""

    def __init__(
        self, aucs: ResampledAucs, ladder: Collection[str], probe: str, layers: int | Choice
    ) -> None:
        self.rungs: dict[str, Rung] = {}
        spans: tuple[str, ...] = ()
        for step, role in LADDERS[probe].items():
            spans += (step,)
            if role in ("verifier", "generator", *ladder):
                own = aucs.nested(Key(role, role))
                self.rungs[step] = Rung(step, role, aucs.at(Key(probe, role), layers), own, spans)
                spans = () if self.rungs[step].has_signal else spans
        self._shares = {
            s: rung.share.clipped() for s, rung in self.rungs.items() if rung.has_signal
        }

    def kept_draws(self, step: str) -> Share:
        return Share.largest(self._from(step))

    def loss_draws(self, step: str) -> Share:
        return (self._before(step) - self.kept_draws(step)).clipped()

    def has_loss(self, step: str) -> bool:
        return step in list(self._shares)[1:]

    def kept(self, step: str) -> Interval:
        """The largest share from this rung on, up to 1.

        Resampling a maximum overshoots where shares are level, so each share is bounded by itself.
        """
        if step not in self._shares:
            return UNKNOWN
        shares = self._from(step)
        low, high = max(s.low(len(shares)) for s in shares), max(s.high() for s in shares)
        return self.kept_draws(step).value, low, high

    def loss(self, step: str) -> Interval:
        """The fall in what is kept: the smallest fall from the last rung to any later one."""
        if not self.has_loss(step):
            return UNKNOWN
        falls = [(self._before(step) - share).clipped() for share in self._from(step)]
        low, high = min(f.low() for f in falls), min(f.high(len(falls)) for f in falls)
        return self.loss_draws(step).value, low, high

    def _from(self, step: str) -> list[Share]:
        return list(self._shares.values())[list(self._shares).index(step) :]

    def _before(self, step: str) -> Share:
        return list(self._shares.values())[list(self._shares).index(step) - 1]


def climb(aucs: ResampledAucs, ladder: Collection[str], probe: str = "verifier") -> Climb:
    """At the layers that the probe's own role chose."""
    return Climb(aucs, ladder, probe, aucs.choice(Key(probe, probe)))


def largest_loss(climbed: Climb) -> Rung | None:
    """Among the losses that are shown to be large."""
    losses = {step: climbed.loss(step) for step in climbed.rungs}
    large = [step for step, (_, low, _) in losses.items() if low > LEAST_LOSS]
    return climbed.rungs[max(large, key=lambda step: losses[step][0])] if large else None


def obstacle(aucs: ResampledAucs, ladder: Collection[str], verdict: str) -> str:
    if verdict == "shared":
        return "none"
    climbed = climb(aucs, ladder)
    rung = largest_loss(climbed)
    if verdict == "no_signal" or rung is None or len(rung.spans) > 1:
        return "unknown"
    if not climbed.rungs["start"].has_signal:
        return "unknown"
    may_be_site = rung.step in ("role", "label") and AT_CANDIDATE in ladder
    if may_be_site and _passes_better(climb(aucs, ladder, AT_CANDIDATE), climbed, rung.step):
        return "site"
    judging_itself = self_verifier_share(aucs)
    if rung.step != "label" or judging_itself is None:
        return rung.step
    if judging_itself.low() > STAYS_ABOVE:
        return "role_and_label"
    return "label" if judging_itself.high() < FALLS_BELOW else "unknown"


def self_verifier_share(aucs: ResampledAucs) -> Share | None:
    """The step `label`, taken inside the verifier's role."""
    own = Key("self_verifier", "self_verifier")
    if not aucs.has(own) or interval(aucs.nested(own))[1] <= CHANCE:
        return None
    return Share.of(aucs.at(own._replace(train="verifier"), aucs.verdict_layers), aucs.nested(own))


def _passes_better(other: Climb, climbed: Climb, step: str) -> bool:
    if not (other.rungs["start"].has_signal and other.has_loss(step)):
        return False
    smaller = (climbed.loss_draws(step) - other.loss_draws(step)).low() > 0
    # A probe that was lost at an earlier step has nothing left to lose at this one.
    keeps_more = other.kept(step)[0] > climbed.kept(step)[0] + LEAST_LOSS
    return other.loss(step)[0] < LEAST_LOSS and smaller and keeps_more
