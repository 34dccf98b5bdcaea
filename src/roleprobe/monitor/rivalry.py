"""What a monitor adds to the best detector that needs no hidden state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roleprobe.probes.fits import FoldFits
from roleprobe.probes.rivals import BEST_RIVAL, usual_rival, with_probe
from roleprobe.probes.rows import Rows
from roleprobe.probes.stacking import Scored
from roleprobe.statistics.resampling import auc_draws, tally


class Rivalry(NamedTuple):
    rival: str
    noises: Sequence[float]
    scores: np.ndarray
    """Held out, as are `noises`: of the best rival alone, then with the monitor's probe."""

    @classmethod
    def of(cls, rows: Rows, rivals: Sequence[FoldFits], probes: Sequence[Scored]) -> "Rivalry":
        """Both are by fold."""
        scores, noises = np.empty((2, len(rows))), []
        for fit, probe in zip(rivals, probes, strict=True):
            both = with_probe(rows, fit, probe)
            scores[:, rows.folds == fit.fold] = fit.scores[BEST_RIVAL], both.held_out
            noises.append((fit.noise[BEST_RIVAL], both.noise))
        return cls(usual_rival(rivals), np.mean(noises, 0).tolist(), scores)

    def draws(self, rows: Rows, counts: np.ndarray) -> dict[str, np.ndarray]:
        alone, both = (
            auc_draws(tally(scores, rows, counts, rows.folds.max() + 1), noise)
            for scores, noise in zip(self.scores, self.noises, strict=True)
        )
        return {"rival_auc": alone, "gain_over_rival": both - alone}
