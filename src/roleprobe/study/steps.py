"""The analysis, in order. `compare_roles`, `roleprobe analyze` and the rules all follow this."""

from roleprobe.figures.names import FIGURES
from roleprobe.findings.names import MERGED_TABLES
from roleprobe.prompts.ladder_names import OWN_ANSWER
from roleprobe.study.step import Format, Step

TABLES = Format("files.csv_files", "write_tables", "read_tables")
FILES = Format("files.rendered", "write_files", "read_files")


def _figures(*names: str) -> tuple[str, ...]:
    stem = "{results}/figures/figure_"
    return tuple(f"{stem}{name}.{kind}" for kind in ("png", "pdf") for name in names)


STEPS = (
    Step(
        name="folds",
        function="probes.folds:split",
        needs=("rows", "folding"),
        gives="splits",
        files=("{work}/rows.parquet",),
        format=Format("probes.rows", "write_splits", "read_splits"),
    ),
    Step(
        name="basis",
        function="probes.per_layer:fit_bases",
        needs=("splits", "states", "probing", "layer"),
        over=("layer",),
        gives="bases",
        files=("{work}/bases/layer{layer}.safetensors",),
        format=Format("probes.basis", "write_bases", "read_bases"),
    ),
    Step(
        name="probe",
        function="probes.per_layer:fit_fold",
        needs=("splits", "states", "bases", "ladder", "probing", "layer", "fold"),
        over=("layer", "fold"),
        gives="fits",
        files=("{work}/fits/layer{layer}/fold{fold}.safetensors",),
        format=Format("probes.fits", "write_fit", "read_fit"),
    ),
    Step(
        name="cosine",
        function="probes.per_layer:fit_cosine",
        needs=("splits", "states", "fits", "probing", "layer"),
        over=("layer",),
        gives="cosines",
        files=("{work}/cosine/layer{layer}.safetensors",),
        format=Format("probes.cosine", "write_cosine", "read_cosine"),
    ),
    Step(
        name="bootstrap",
        function="statistics.bootstrap:bootstrap",
        needs=("splits", "fits", "resampling"),
        over=("layer",),
        gives="resampled",
        files=("{work}/bootstrap/layer{layer}.safetensors",),
        format=Format("statistics.bootstrap", "write_resampled", "read_resampled"),
    ),
    Step(
        name="controls",
        function="probes.controls:fit_controls",
        needs=("splits", "states", "bases", "fits", "probing"),
        gives="control_fits",
        files=("{work}/fits/controls.safetensors",),
        format=Format("probes.fits", "write_fits", "read_fits"),
    ),
    Step(
        name="scores",
        function="findings.scores:gather_scores",
        needs=("splits", "fits", "control_fits"),
        gives="scores",
        files=(
            "{results}/scores.parquet",
            "{results}/controls/scores.parquet",
            "{results}/controls/rows.parquet",
        ),
        format=Format("findings.scores", "write_scores", "read_scores"),
    ),
    Step(
        name="tables",
        function="findings.merge:merge",
        needs=(
            *("splits", "answers", "fits", "control_fits", "resampled", "cosines"),
            *("ladder", "probing", "resampling"),
        ),
        gives="tables",
        files=tuple(f"{{results}}/tables/{name}.csv" for name in MERGED_TABLES),
        format=TABLES,
    ),
    Step(
        name="layer_transfer",
        function="findings.layer_transfer:layer_transfer",
        needs=("splits", "states", "fits", "resampling"),
        gives="across_layers",
        files=("{results}/tables/layer_transfer.csv",),
        format=TABLES,
    ),
    Step(
        name="directions",
        function="probes.directions:find_directions",
        needs=("splits", "fits", "probing", "record"),
        gives="directions",
        files=("{results}/directions.safetensors",),
        format=Format("probes.directions", "write_directions", "read_directions"),
    ),
    Step(
        name="fit_monitor",
        function="monitor.fitting:fit_monitors",
        needs=("splits", "states", "fits", "ladder", "probing"),
        gives="fitted_monitors",
        files=("{work}/monitor.safetensors",),
        format=Format("monitor.fitting", "write_fitted", "read_fitted"),
    ),
    Step(
        name="monitor",
        function="monitor.export:export_monitor",
        needs=("splits", "fitted_monitors", "record", "monitoring", "resampling"),
        gives="monitor",
        files=("{results}/monitor", "{results}/tables/risk_coverage.csv"),
        format=Format("monitor.export", "write_exported", "read_exported"),
    ),
    Step(
        name="answer_monitor",
        function="monitor.export:export_answer_monitor",
        needs=("splits", "fitted_monitors", "record", "monitoring", "resampling"),
        rung=OWN_ANSWER,
        gives="answer_monitor",
        files=("{results}/answer_monitor",),
        format=Format("monitor.format", "write_monitor", "read_monitor"),
    ),
    Step(
        name="figures",
        function="figures.study:draw_figures",
        needs=("tables",),
        gives="figures",
        files=_figures(*FIGURES),
        format=FILES,
    ),
    Step(
        name="risk_figure",
        function="monitor.figure:draw_risk_coverage",
        needs=("monitor",),
        gives="risk_figure",
        files=_figures("risk_coverage"),
        format=FILES,
    ),
    Step(
        name="provenance",
        function="report.provenance:record_study",
        needs=("setup", "record", "items", "monitor", "answer_monitor"),
        gives="provenance",
        files=("{results}/provenance.json",),
        format=Format("report.provenance", "write_provenance", "read_provenance"),
    ),
    Step(
        name="summary",
        function="report.pages:summary_page",
        needs=("title", "tables", "provenance", "causal"),
        gives="summary",
        files=("{results}/summary.md",),
        format=FILES,
    ),
    Step(
        name="html_report",
        function="report.pages:report_page",
        needs=(
            *("title", "tables", "across_layers", "scores", "figures", "risk_figure"),
            *("provenance", "items", "answers", "causal"),
        ),
        gives="report",
        files=("{results}/report.html", "{results}/errors.html"),
        format=FILES,
    ),
)
GIVEN_BY = {step.gives: step for step in STEPS}
