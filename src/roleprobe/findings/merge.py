"""Merges the layers' resamples into a study's tables."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd
import pyarrow as pa

from roleprobe.files.csv_files import Tables, as_stored
from roleprobe.findings import controls, diagnostics, headline
from roleprobe.findings.ladder import ladder_table
from roleprobe.findings.paper import paper_table
from roleprobe.findings.strengths import chosen_layers, strength_warnings
from roleprobe.findings.subjects import subjects
from roleprobe.findings.verdict import shortcut_table, verdict_table
from roleprobe.probes.fits import TRANSFER, FoldFits
from roleprobe.probes.rows import Splits
from roleprobe.probes.settings import Probing
from roleprobe.statistics.bootstrap import Resampled
from roleprobe.statistics.resampled_aucs import ResampledAucs
from roleprobe.statistics.settings import Bootstrap


def merge(
    splits: Splits,
    answers: Mapping[str, pa.Table | None],
    fits: Mapping[int, Sequence[FoldFits]],
    resampled: Mapping[int, Resampled],
    resampled_baselines: Resampled,
    cosines: Mapping[int, Mapping],
    ladder: Collection[str],
    probing: Probing,
    resampling: Bootstrap,
) -> Tables:
    roles, aucs = splits[0], ResampledAucs(resampled, resampled_baselines)
    first_draw = {layer: folds[: probing.folds] for layer, folds in fits.items()}
    measures = diagnostics.measures(
        {
            role: _replies(rows.table, answers[role])
            for role, rows in roles.items()
            # The ladder's other roles only read a reply that another role gave.
            if role not in ladder or role == "reworded_verifier"
        }
    )
    sweep, chosen = headline.layer_sweep(aucs, splits, fits), chosen_layers(aucs, fits)
    control_table, questions = controls.controls(aucs), int(measures["distinct_questions"])
    warnings = (
        diagnostics.behaviour_warnings(measures)
        | diagnostics.control_warnings(control_table)
        | strength_warnings(chosen, probing)
    )
    tables = {
        "headline": headline.headline(aucs),
        "layer_sweep": sweep,
        "transfer_matrix": headline.transfer_matrix(sweep, aucs, ladder),
        "cosine": headline.cosine(cosines, aucs),
        "subjects": subjects(roles, first_draw, aucs.choice(TRANSFER), resampling),
        "controls": control_table,
        "learning_curve": controls.learning_curve(aucs, roles),
        "verdict": verdict_table(aucs, questions, control_table, ladder),
        "ladder": ladder_table(aucs, ladder),
        "shortcuts": shortcut_table(aucs),
        "paper": paper_table(roles, first_draw, resampling),
        "diagnostics": pd.DataFrame(measures.items(), columns=["measure", "value"]),
        "warnings": pd.DataFrame(warnings.items(), columns=["warning", "message"]),
        "chosen_layers": chosen,
    }
    return {name: as_stored(table) for name, table in tables.items()}


def _replies(rows: pa.Table, answers: pa.Table | None) -> pd.DataFrame:
    """Where the answers are known, they add the replies that got no label."""
    if answers is None:
        return rows.to_pandas()
    wanted = [name for name in (*rows.column_names, "status") if name in answers.column_names]
    return answers.select(wanted).to_pandas()
