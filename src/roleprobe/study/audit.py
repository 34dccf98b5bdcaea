"""The audit of the user's own probes: one step after the study's, which it leaves as they are."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from roleprobe.activations.dataset import Activations
from roleprobe.files.csv_files import read_table, write_table
from roleprobe.files.parquet import notes_of, read_parquet, write_parquet
from roleprobe.findings.audit import audit_table
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.from_scores import fill_fits
from roleprobe.findings.scores import score_table
from roleprobe.probes.fits import FoldFits, LayerFits
from roleprobe.probes.given import GivenProbe, open_probes
from roleprobe.probes.given_scores import check_probes, score_probes
from roleprobe.probes.probe import Probe
from roleprobe.probes.rival_fits import fit_rivals
from roleprobe.probes.rows import Splits, question_count
from roleprobe.probes.states import States
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.settings import Bootstrap


class Audit(NamedTuple):
    scores: pa.Table
    notes: list[dict[str, Any]]
    """Each fold's `FoldFits.notes`."""
    table: pd.DataFrame

    @classmethod
    def of(cls, evidence: Evidence, given: Sequence[FoldFits]) -> "Audit":
        scores, notes = score_table(evidence.splits, given), [fit.notes() for fit in given]
        return cls(scores, notes, audit_table(evidence, given))

    def fits(self) -> list[FoldFits]:
        fits = list(map(FoldFits.from_notes, self.notes))
        fill_fits(fits, self.scores.to_pandas())
        return fits


def audit_files(
    entries: list[GivenProbe],
    splits: Splits,
    states: States,
    fits: LayerFits,
    rival_fits: Sequence[FoldFits],
    resampled: Mapping[int, Resampled],
    record: Mapping[str, Any],
    ladder: Collection[str],
    resampling: Bootstrap,
) -> Audit:
    """The workflow's job."""
    probes, questions = open_probes(entries), question_count(splits[0])
    check_probes(probes, splits[0], states, list(fits), record)
    evidence = Evidence(splits, fits, rival_fits, resampled, resampling, ladder, questions)
    return Audit.of(evidence, score_probes(probes, splits, states, rival_fits))


def with_probes(
    given: Sequence[FoldFits], probes: Mapping[str, Probe], study: Evidence, known: Activations
) -> list[FoldFits]:
    """A stored study's audited scores, and those of more probes. Only the rivals are refitted."""
    states = States(known.layer)
    check_probes(probes, study.roles, states, known.layers, known.record)
    rivals = fit_rivals(study.splits, known.items, {"generator": known.answers("generator")})
    added = score_probes(probes, study.splits, states, rivals)
    for fit, earlier in zip(added, given, strict=False):
        fit.scores, fit.noise = earlier.scores | fit.scores, earlier.noise | fit.noise
        fit.layers = earlier.layers | fit.layers
    return added


def write_audit(audit: Audit, scores: Path, table: Path) -> None:
    write_parquet(audit.scores, scores, {"fits": audit.notes})
    write_table(audit.table, table)


def read_audit(scores: Path, table: Path) -> Audit:
    stored = read_parquet(scores)
    return Audit(stored, notes_of(stored.schema)["fits"], read_table(table))
