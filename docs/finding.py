"""Writes what the published finding adds to its studies: the prediction's test, and the figure."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from roleprobe import Results
from roleprobe.figures.studies import draw_verdicts
from roleprobe.files.csv_files import Tables, as_stored, write_table
from roleprobe.files.rendered import write_files
from roleprobe.findings.from_scores import evidence_from
from roleprobe.findings.scores import Scores
from roleprobe.probes.rows import Rows
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.folder import read_product

PUBLISHED = Path(__file__).parents[1] / "results/published"
SEEN, LONGER = PUBLISHED / "granite", PUBLISHED / "granite_longer"
NEW = PUBLISHED / "granite_new_questions"
APART = ("verdict", "sides", "ladder")
DRAWN = {
    "SmolLM3-3B, MMLU": PUBLISHED,
    "Granite 3.3 2B, MMLU": SEEN,
    "Granite 3.3 2B, MMLU's later questions": NEW,
    "SmolLM2-1.7B, facts": PUBLISHED / "facts",
    "OLMo 2 1B, facts": PUBLISHED / "facts_olmo",
}


def tables_without(study: Path, questions: set[str]) -> Tables:
    """By the usual rules, from the study's held-out scores of its other questions."""
    stored, scores = Results.open(study), read_product(study, "scores")

    def others(table: pa.Table) -> pa.Table:
        return table.filter(~pc.field("question_id").isin(sorted(questions)))

    [roles] = [{role: others(rows.table) for role, rows in own.items()} for own in scores.splits]
    units = np.unique(np.concatenate([rows["unit"] for rows in roles.values()]))

    def renumbered(rows: pa.Table) -> Rows:
        place = rows.schema.get_field_index("unit")
        return Rows(rows.set_column(place, "unit", [np.searchsorted(units, rows["unit"])]))

    split = {role: renumbered(rows) for role, rows in roles.items()}
    kept = Scores(others(scores.own), others(scores.controls), [split], scores.notes)
    size = {"verdict": pd.DataFrame({"questions": [len(set(roles["verifier"]["question_id"]))]})}
    evidence = evidence_from(kept, size, Bootstrap(**stored.provenance["config"]["bootstrap"]))
    tables = {name: as_stored(evidence.table(name)) for name in APART}
    # The permuted probes' scores are not stored, so their band is still that of all questions.
    band = tables["verdict"].filter(regex="null|inverted").columns
    return tables | {"verdict": tables["verdict"].drop(columns=band)}


def new_questions() -> Tables:
    return tables_without(LONGER, set(Results.open(SEEN).scores["question_id"]))


if __name__ == "__main__":
    for name, table in new_questions().items():
        write_table(table, NEW / f"tables/{name}.csv")
    verdicts = {name: pd.read_csv(at / "tables/verdict.csv").iloc[0] for name, at in DRAWN.items()}
    write_files(draw_verdicts(verdicts), PUBLISHED / "figure_studies.png")
