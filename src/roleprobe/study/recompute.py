"""`roleprobe.recompute`: a stored study's findings, by today's rules and from its scores."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from roleprobe.causal.results import CausalResults
from roleprobe.causal.settings import OUTCOMES_FILE
from roleprobe.causal.stored import read_outcomes
from roleprobe.errors import UserError
from roleprobe.figures.study import draw_figures
from roleprobe.files.rendered import Files
from roleprobe.findings.from_scores import evidence_from, findings_from
from roleprobe.probes.probe import Probe
from roleprobe.report.pages import report_page, summary_page
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.audit import Audit, with_probes
from roleprobe.study.folder import read_product, stored_results, write_products
from roleprobe.study.results import Results


def recompute(folder: str | Path, probes: Mapping[str, Probe] | None = None) -> Results:
    """A stored study's findings by today's rules, from its scores. The folder is left as it is.

    It needs no model, and activations only to audit more `probes`.
    """
    folder = Path(folder).expanduser()
    stored = Results.open(folder)
    scores, provenance = read_product(folder, "scores"), stored.provenance
    if scores is None or scores.controls is None:
        raise UserError(
            f"{folder} lacks scores.parquet or controls/scores.parquet. Copy both from the study."
        )
    resampling = Bootstrap(**provenance["config"]["bootstrap"])
    evidence, known = evidence_from(scores, stored.tables, resampling), stored.activations
    given = audit.fits() if (audit := read_product(folder, "audit")) else []
    if probes:
        if not (known and scores.splits):
            raise UserError(
                f"{folder} lacks its activations or controls/rows.parquet, which an audit needs. "
                "Pass the activations and the probes to `roleprobe.compare_roles`."
            )
        given = with_probes(given, probes, evidence, known)
    tables, causal = findings_from(evidence, scores, stored.tables), None
    if audit := Audit.of(evidence, given) if given else None:
        tables["audit"] = audit.table
    if OUTCOMES_FILE in stored_results(folder):
        causal = CausalResults(read_outcomes(folder), resampling)
        tables |= causal.tables
    answers = {role: known.answers(role) for role in known.roles} if known else {"generator": None}
    items = known.items if known else None
    title = provenance.get("checkpoint", {}).get("id", "Activations from files")

    def report() -> Any:
        shown = (product("across_layers"), scores, product("figures"), product("risk_figure"))
        return report_page(title, tables, *shown, provenance, items, answers, Files())

    renewed = {
        "tables": lambda: tables,
        "audit": lambda: audit,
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
