"""A study's pages. Only `errors.html` holds the user's text."""

import base64
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from roleprobe.files.csv_files import Tables, read_table
from roleprobe.files.rendered import Files
from roleprobe.findings.scores import Scores
from roleprobe.probes.fold_probes import PERMUTED_PROBES
from roleprobe.probes.settings import Probing
from roleprobe.probes.tuning import Learner
from roleprobe.questions.store import Item
from roleprobe.report import paper
from roleprobe.report.by_question import by_question
from roleprobe.report.cases import CAUGHT_ABOVE, CAUGHT_BY, MOST_CASES, error_cases
from roleprobe.report.glossary import TERMS, linked
from roleprobe.report.numbers import number, row_interval, with_interval
from roleprobe.report.provenance import shared_name, shared_title
from roleprobe.report.text import REFERENCES, SIGNALS, ReportText

MOST_SUMMARY_WORDS = 800
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "→": r"$\rightarrow$",
}


def latex_text(text: object) -> str:
    return str(text).translate(str.maketrans(LATEX))


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=lambda value: "" if pd.api.types.is_scalar(value) and pd.isna(value) else value,
)
PAGES.filters |= {"latex": latex_text, "embedded": _embedded, "linked": linked, "number": number}
PAGES.filters["shared_name"] = shared_name
PAGES.globals |= {"with_interval": with_interval, "row_interval": row_interval}
PAGES.globals |= {"paper": paper, "signals": SIGNALS, "references": REFERENCES}


def summary_page(title: str, tables: Tables, provenance: Mapping[str, Any], causal: Files) -> Files:
    """Where words run short, the monitors' notes go first, and then the last warnings."""
    report = ReportText(tables | _tables_among(causal), provenance)
    title, warnings = shared_title(title, provenance), len(report.verdict.warnings)
    for room in range(warnings + len(report.monitor_notes), -1, -1):
        page = _render("summary.md", report=report, title=title, room=room)
        if len(page.split()) <= MOST_SUMMARY_WORDS:
            break
    return {"summary.md": (page + _render("audit.md", report=report)).encode()}


def report_page(
    title: str,
    tables: Tables,
    across_layers: Tables,
    scores: Scores,
    figures: Files,
    risk_figure: Files | None,
    provenance: Mapping[str, Any],
    items: Sequence[Item] | None,
    answers: Mapping[str, pa.Table | None],
    causal: Files,
) -> Files:
    report = ReportText(tables | across_layers | _tables_among(causal), provenance)
    title = shared_title(title, provenance)
    page = _render(
        "report.html",
        report=report,
        title=title,
        figures=figures | (risk_figure or {}) | causal,
        terms=TERMS,
        permuted_probes=PERMUTED_PROBES,
        methods=methods_paragraph(report, items),
        latex=_render("table.tex", report=report, title=title),
    )
    errors = _render(
        "errors.html",
        title=title,
        cases=error_cases(by_question(scores.own, tables, items, answers["generator"]), items),
        case_rules={"above": CAUGHT_ABOVE, "most": MOST_CASES, "kinds": list(CAUGHT_BY.values())},
        subjects=tables["subjects"],
        prompts=_example_prompts(answers),
    )
    return {"report.html": page.encode(), "errors.html": errors.encode()}


def methods_paragraph(report: ReportText, items: Sequence[Item] | None) -> str:
    strengths = Learner.of(Probing(**report.provenance["config"]["probe"])).strengths
    # Earlier releases did not record it.
    has_logs = any(item.question.response is not None for item in items or ())
    return _render("methods.txt", report=report, strengths=strengths, has_logs=has_logs)


def _render(template: str, **values: Any) -> str:
    return PAGES.get_template(template).render(values)


def _tables_among(files: Files) -> Tables:
    texts = {name: content.decode() for name, content in files.items() if name.endswith(".csv")}
    return {Path(name).stem: read_table(StringIO(text)) for name, text in texts.items()}


def _example_prompts(answers: Mapping[str, pa.Table | None]) -> dict[str, str]:
    """Each distinct prompt of the first question, by the roles that share it."""
    roles: dict[str, list[str]] = {}
    for role, table in answers.items():
        if table:
            roles.setdefault(table["prompt"][0].as_py(), []).append(role)
    return {", ".join(names): prompt for prompt, names in roles.items()}
