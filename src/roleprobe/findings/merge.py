"""Merges the layers' resamples into a study's tables."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
import pyarrow as pa

from roleprobe.extraction import behaviour
from roleprobe.files.csv_files import Tables, as_stored
from roleprobe.findings import diagnostics
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.headline import cosine
from roleprobe.findings.names import FROM_SCORES
from roleprobe.findings.strengths import strength_warnings
from roleprobe.probes.fits import FoldFits, LayerFits
from roleprobe.probes.rows import Splits
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.settings import Bootstrap


def merge(
    splits: Splits,
    answers: Mapping[str, pa.Table | None],
    fits: LayerFits,
    control_fits: Sequence[FoldFits],
    resampled: Mapping[int, Resampled],
    cosines: Mapping[int, Mapping],
    ladder: Collection[str],
    probing: Probing,
    resampling: Bootstrap,
) -> Tables:
    measures = behaviour.measures(
        {
            role: _replies(rows.table, answers[role])
            for role, rows in splits[0].items()
            # The ladder's other roles only read a reply that another role gave.
            if role not in ladder or role == "reworded_verifier"
        }
    )
    questions = int(measures["distinct_questions"])
    evidence = Evidence(splits, fits, control_fits, resampled, resampling, ladder, questions)
    tables = {name: evidence.table(name) for name in FROM_SCORES}
    warnings = (
        behaviour.behaviour_warnings(measures)
        | diagnostics.control_warnings(tables["controls"])
        | strength_warnings(tables["chosen_layers"], probing)
    )
    tables |= {
        "cosine": cosine(cosines, evidence),
        "diagnostics": pd.DataFrame(measures.items(), columns=["measure", "value"]),
        "warnings": pd.DataFrame(warnings.items(), columns=["warning", "message"]),
    }
    return {name: as_stored(table) for name, table in tables.items()}


def _replies(rows: pa.Table, answers: pa.Table | None) -> pd.DataFrame:
    """Where the answers are known, they add the replies that got no label."""
    if answers is None:
        return rows.to_pandas()
    wanted = (*rows.column_names, "status", "reasoning")
    return answers.select([name for name in wanted if name in answers.column_names]).to_pandas()
