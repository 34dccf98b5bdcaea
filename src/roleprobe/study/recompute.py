"""`roleprobe.recompute`: a stored study's findings, by today's rules and from its scores."""

from functools import cache
from pathlib import Path
from typing import Any

from roleprobe.errors import UserError
from roleprobe.files.rendered import read_files
from roleprobe.findings.from_scores import findings_from
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.folder import read_product, stored_results
from roleprobe.study.results import Results
from roleprobe.study.step import named
from roleprobe.study.steps import GIVEN_BY

REDRAWN = ("figures", "summary", "report")


def recompute(folder: str | Path) -> Results:
    """Needs no model and no activations. The folder is left as it is."""
    folder = Path(folder).expanduser()
    stored = Results.open(folder)
    scores, provenance = read_product(folder, "scores"), stored.provenance
    if scores is None or scores.controls is None:
        raise UserError(
            f"{folder} lacks scores.parquet or controls/scores.parquet. Copy both from the study."
        )
    tables = findings_from(scores, stored.tables, Bootstrap(**provenance["config"]["bootstrap"]))
    known = stored.activations
    answers = {role: known.answers(role) for role in known.roles} if known else {"generator": None}
    causal = (folder / name for name in stored_results(folder) if "causal" in Path(name).name)
    given = {
        "tables": tables,
        "scores": scores,
        "title": provenance.get("checkpoint", {}).get("id", "Activations from files"),
        "items": known.items if known else None,
        "answers": answers,
        "causal": read_files(*causal),
    }

    @cache
    def product(name: str) -> Any:
        if name in REDRAWN:
            step = GIVEN_BY[name]
            return named(step.function)(**{need: product(need) for need in step.needs})
        return given[name] if name in given else read_product(folder, name)

    return Results(product, tables, known, folder, renewed=("tables", *REDRAWN))
