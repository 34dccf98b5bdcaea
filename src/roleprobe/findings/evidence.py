"""What every finding is drawn from: the scores, their resamples, and the other findings."""

from collections.abc import Collection
from dataclasses import dataclass, field
from importlib import import_module

import pandas as pd

from roleprobe.files.csv_files import Tables
from roleprobe.findings.names import FROM_SCORES
from roleprobe.statistics.resampled_aucs import ResampledAucs


@dataclass(frozen=True)
class Evidence(ResampledAucs):
    ladder: Collection[str]
    """The ladder's roles that the study has."""
    questions: int
    tables: Tables = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            module = import_module(f"roleprobe.findings.{FROM_SCORES[name]}")
            self.tables[name] = getattr(module, name)(self)
        return self.tables[name]

    def has_rungs(self, *roles: str) -> bool:
        """A user's own role is no rung, whatever its name."""
        fixed = ("verifier", "generator", "self_verifier")
        return all(role in self.roles and role in (*fixed, *self.ladder) for role in roles)
