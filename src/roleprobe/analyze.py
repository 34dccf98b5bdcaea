"""`roleprobe analyze`: the workflow's analysis, on activations from any program."""

from pathlib import Path

from roleprobe.activations.dataset import Activations
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.compare import compare_roles
from roleprobe.study.folder import refuse_to_overwrite


def analyze(
    folder: Path,
    out: Path,
    probe: Probing,
    resampling: Bootstrap,
    cores: int = 1,
    monitoring: Monitoring | None = None,
) -> None:
    """Write tables, figures, scores, the summary and the report for `folder` under `out`."""
    refuse_to_overwrite(out, with_activations=False)
    activations = Activations.open(folder)
    out.mkdir(parents=True, exist_ok=True)
    results = compare_roles(activations, probe, resampling, monitoring, cores=cores)
    results.save(out, activations=False)
