"""`roleprobe.recompute`: a stored study's findings, by today's rules and from its scores."""

from functools import cache
from pathlib import Path
from typing import Any

from roleprobe.causal.results import CausalResults
from roleprobe.causal.settings import OUTCOMES_FILE
from roleprobe.causal.stored import read_outcomes
from roleprobe.errors import UserError
from roleprobe.figures.study import draw_figures
from roleprobe.files.rendered import Files
from roleprobe.findings.from_scores import findings_from
from roleprobe.report.pages import report_page, summary_page
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.folder import read_product, stored_results, write_products
from roleprobe.study.results import Results


def recompute(folder: str | Path) -> Results:
    """Needs no model and no activations. The folder is left as it is."""
    folder = Path(folder).expanduser()
    stored = Results.open(folder)
    scores, provenance = read_product(folder, "scores"), stored.provenance
    if scores is None or scores.controls is None:
        raise UserError(
            f"{folder} lacks scores.parquet or controls/scores.parquet. Copy both from the study."
        )
    resampling = Bootstrap(**provenance["config"]["bootstrap"])
    tables, causal = findings_from(scores, stored.tables, resampling), None
    if OUTCOMES_FILE in stored_results(folder):
        causal = CausalResults(read_outcomes(folder), resampling)
        tables |= causal.tables
    known = stored.activations
    answers = {role: known.answers(role) for role in known.roles} if known else {"generator": None}
    items = known.items if known else None
    title = provenance.get("checkpoint", {}).get("id", "Activations from files")

    def report() -> Any:
        shown = (product("across_layers"), scores, product("figures"), product("risk_figure"))
        return report_page(title, tables, *shown, provenance, items, answers, Files())

    renewed = {
        "tables": lambda: tables,
        "figures": lambda: draw_figures(tables) | (causal.figure_files if causal else {}),
        "summary": lambda: summary_page(title, tables, provenance, Files()),
        "report": report,
    }

    @cache
    def product(name: str) -> Any:
        return renewed[name]() if name in renewed else read_product(folder, name)

    def renew(staged: Path) -> None:
        write_products(staged, {name: product(name) for name in renewed}.get)
        if causal:
            causal.write_tables_and_figure(staged)

    return Results(product, tables, known, folder, renew)
