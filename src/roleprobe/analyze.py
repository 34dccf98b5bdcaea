"""`roleprobe analyze`: the workflow's analysis, on activations from any program."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed

from roleprobe.activations.paths import layer_path
from roleprobe.activations.reading import find_activations
from roleprobe.figures.study import draw_figures
from roleprobe.hashing import digest, file_digest
from roleprobe.probes.baselines import fit_baselines
from roleprobe.probes.folds import split
from roleprobe.probes.jobs import fit_cosine, fit_fold
from roleprobe.probes.rows import read_layer, read_roles
from roleprobe.probes.settings import Probing
from roleprobe.report.pages import write_report, write_summary
from roleprobe.report.provenance import write_provenance
from roleprobe.statistics.bootstrap import bootstrap
from roleprobe.statistics.settings import Bootstrap
from roleprobe.tables.layer_transfer import layer_transfer
from roleprobe.tables.merge import merge
from roleprobe.tables.scores import write_scores

log = logging.getLogger(__name__)


def analyze(folder: Path, out: Path, probe: Probing, resampling: Bootstrap, cores: int = 1) -> None:
    """Write tables, figures, scores, the summary and the report for `folder` under `out`."""
    roles, layers = find_activations(folder)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".work-", dir=out) as scratch:
        _write_tables(folder, roles, layers, probe, resampling, cores, Path(scratch), out)
    files = [layer_path(folder, role, layer) for role in roles for layer in layers]
    config = {"probe": probe.model_dump(), "bootstrap": resampling.model_dump()}
    facts = {"config": config, "layers": layers, "data_hash": digest([*map(file_digest, files)])}
    write_provenance(facts, out / "provenance.json")
    draw_figures(out / "tables", out / "figures")
    title = "Activations from files"
    write_summary(out, title)
    write_report(out, title, [])


def _write_tables(
    folder: Path,
    roles: list[str],
    layers: list[int],
    probe: Probing,
    resampling: Bootstrap,
    cores: int,
    work: Path,
    out: Path,
) -> None:
    def run(name: str, jobs: Sequence[Callable[[], None]]) -> None:
        log.info("%s: %d jobs", name, len(jobs))
        Parallel(cores)(delayed(job)() for job in jobs)

    rows, baselines, resampled_baselines = work / "rows", work / "baselines", work / "resampled"
    split([layer_path(folder, r, layers[0]) for r in roles], roles, probe.folds, probe.seed, rows)
    for layer in layers:
        # A bad file is reported before the first fit.
        read_layer(folder, read_roles(rows), layer)

    fits = {k: [work / f"fit-{k}-{fold}" for fold in range(probe.folds)] for k in layers}
    cosines, resampled = ({k: work / f"{name}-{k}" for k in layers} for name in ("cosine", "draws"))
    every_fit = [path for paths in fits.values() for path in paths]
    probes = [
        partial(fit_fold, rows, folder, layer, fold, probe, path)
        for layer in layers
        for fold, path in enumerate(fits[layer])
    ]
    run("Probes", [*probes, partial(fit_baselines, rows, baselines)])
    crossed = out / "tables" / "layer_transfer.csv"
    run(
        "Cosines and bootstrap",
        [
            partial(layer_transfer, rows, folder, every_fit, layers, resampling, crossed),
            *(partial(fit_cosine, rows, folder, fits[k], k, probe, cosines[k]) for k in layers),
            *(partial(bootstrap, rows, fits[k], resampling, resampled[k]) for k in layers),
            partial(bootstrap, rows, [baselines], resampling, resampled_baselines),
        ],
    )
    scores = "scores.parquet"
    write_scores(rows, every_fit, baselines, layers, out / scores, out / "controls" / scores)
    merge(
        rows,
        [],
        every_fit,
        list(resampled.values()),
        resampled_baselines,
        list(cosines.values()),
        layers,
        resampling,
        out / "tables",
    )
