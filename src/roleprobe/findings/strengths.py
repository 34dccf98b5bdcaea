"""`chosen_layers.csv`: each fold's layer and C, and a warning where C wanted more room."""

import pandas as pd

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.findings.evidence import Evidence
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner


def chosen_layers(evidence: Evidence) -> pd.DataFrame:
    return pd.DataFrame(
        {"train_role": key.train, "test_role": key.test, "fold": fold, "layer": layer}
        | {"C": evidence.fits[layer][fold].strengths[key.train]}
        for key in next(iter(evidence.fits.values()))[0].merit
        for fold, layer in enumerate(evidence.choice(key).by_fold)
    )


def strength_warnings(chosen: pd.DataFrame, probing: Probing) -> dict[str, str]:
    grid = Learner.of(probing).strengths
    edges = {"smallest": grid[0], "largest": grid[-1]} if len(grid) > 1 else {}
    found = []
    for role in REQUIRED_ROLES:
        own = chosen.loc[(chosen["train_role"] == role) & (chosen["test_role"] == role), "C"]
        found += [
            f"the {role}'s took the {name}, {C:g}, in {(own == C).sum()} of {len(own)} folds"
            for name, C in edges.items()
            if (own == C).mean() > 0.5
        ]
    if not found:
        return {}
    return {
        "C_at_edge": f"A probe's C lies at the edge of its grid: {'; '.join(found)}. A value "
        "beyond it may fit better, and move the result. To see, set `probe.C` to such a value."
    }
