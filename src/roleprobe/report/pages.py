"""`summary.md`, `report.html` and the run's `index.html`."""

import base64
import json
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from roleprobe.atomic import write_text
from roleprobe.report import paper
from roleprobe.report.cases import CAUGHT_ABOVE, CAUGHT_BY, MOST_CASES, error_cases
from roleprobe.report.text import SIGNALS, ReportText, with_interval
from roleprobe.tables.csv_files import read_table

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


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=lambda value: "" if pd.api.types.is_scalar(value) and pd.isna(value) else value,
)
PAGES.filters |= {"latex": latex_text, "embedded": _embedded}
PAGES.globals |= {"paper": paper, "with_interval": with_interval, "table": read_table}


def write_summary(folder: Path, title: str) -> None:
    page = PAGES.get_template("summary.md").render(report=ReportText(folder), title=title)
    write_text(folder / "summary.md", page)


def write_report(folder: Path, title: str, questions: list[Path]) -> None:
    """`questions` holds the study's questions file, or nothing where there is none."""
    report = ReportText(folder)
    pasted = {
        name: PAGES.get_template(template).render(report=report, title=title)
        for name, template in (("methods", "methods.txt"), ("latex", "table.tex"))
    }
    page = PAGES.get_template("report.html").render(
        report=report,
        title=title,
        cases=error_cases(folder, next(iter(questions), None)),
        case_rules={"above": CAUGHT_ABOVE, "most": MOST_CASES, "kinds": list(CAUGHT_BY.values())},
        provenance=json.dumps(report.provenance, indent=2, ensure_ascii=False),
        **pasted,
    )
    write_text(folder / "report.html", page)


def write_index(comparison: Path, out: Path) -> None:
    page = PAGES.get_template("index.html").render(folder=comparison, signals=SIGNALS)
    write_text(out, page)
