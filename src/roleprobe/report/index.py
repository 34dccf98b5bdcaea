"""`results/index.html`: every study's three answers, and what spans the studies."""

from pathlib import Path

from roleprobe.files.atomic import write_text
from roleprobe.files.csv_files import read_tables
from roleprobe.files.rendered import read_files
from roleprobe.findings.comparison import Entry, title_of
from roleprobe.findings.names import MERGED_TABLES
from roleprobe.report.glossary import TERMS
from roleprobe.report.pages import PAGES
from roleprobe.report.peer_sentences import pairs_in
from roleprobe.report.verdict import Verdict


def write_index(studies: list[Entry], tables: list[Path], figures: list[Path], out: Path) -> None:
    """`tables` and `figures` are those of the comparison."""
    rows = []
    for study in studies:
        own = read_tables(*(study.folder / "tables" / f"{name}.csv" for name in MERGED_TABLES))
        link = (study.folder.relative_to(out.parent) / "report.html").as_posix()
        rows.append((study, link, Verdict.of(own)))
    compared = read_tables(*tables)
    page = PAGES.get_template("index.html").render(
        studies=rows,
        pairs=pairs_in(compared["peers"]),
        tables=compared,
        figures=read_files(*figures),
        terms=TERMS,
        title_of=title_of,
    )
    write_text(out, page)
