"""How each thing that the analysis makes is stored. A job imports only the modules that it uses."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from roleprobe.figures.names import FIGURES
from roleprobe.findings.names import MERGED_TABLES


class Product(NamedTuple):
    module: str
    writer: str
    reader: str
    places: tuple[str, ...] = ()
    """In a study's folder of results. The other products are stored by the workflow alone."""

    def write(self, value: Any, *paths: Any) -> None:
        named(f"{self.module}:{self.writer}")(value, *paths)

    def read(self, *paths: Any) -> Any:
        return named(f"{self.module}:{self.reader}")(*paths)


def named(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    return getattr(import_module(f"roleprobe.{module}"), name)


def _tables(*names: str) -> Product:
    places = tuple(f"tables/{name}.csv" for name in names)
    return Product("files.csv_files", "write_tables", "read_tables", places)


def _files(*places: str) -> Product:
    return Product("files.rendered", "write_files", "read_files", places)


def _figures(*names: str) -> Product:
    return _files(*(f"figures/figure_{name}.{kind}" for kind in ("png", "pdf") for name in names))


PRODUCTS = {
    "splits": Product("probes.rows", "write_splits", "read_splits"),
    "bases": Product("probes.basis", "write_bases", "read_bases"),
    "fits": Product("probes.fits", "write_fit", "read_fit"),
    "rival_fits": Product("probes.fits", "write_fits", "read_fits"),
    "control_fits": Product("probes.fits", "write_fits", "read_fits"),
    "cosines": Product("probes.cosine", "write_cosine", "read_cosine"),
    "resampled": Product("statistics.bootstrap", "write_resampled", "read_resampled"),
    "fitted_monitors": Product("monitor.fitting", "write_fitted", "read_fitted"),
    "scores": Product(
        "findings.scores",
        "write_scores",
        "read_scores",
        ("scores.parquet", "controls/scores.parquet", "controls/rows.parquet"),
    ),
    "tables": _tables(*MERGED_TABLES),
    "across_layers": _tables("layer_transfer"),
    "audit": Product(
        "study.audit", "write_audit", "read_audit", ("audit/scores.parquet", "tables/audit.csv")
    ),
    "directions": Product(
        "probes.directions", "write_directions", "read_directions", ("directions.safetensors",)
    ),
    "monitor": Product(
        "monitor.export", "write_exported", "read_exported", ("monitor", "tables/risk_coverage.csv")
    ),
    "answer_monitor": Product(
        "monitor.format", "write_monitor", "read_monitor", ("answer_monitor",)
    ),
    "figures": _figures(*FIGURES),
    "risk_figure": _figures("risk_coverage"),
    "provenance": Product(
        "report.provenance", "write_provenance", "read_provenance", ("provenance.json",)
    ),
    "summary": _files("summary.md"),
    "report": _files("report.html", "errors.html"),
}
