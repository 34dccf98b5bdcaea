"""`roleprobe analyze`: the workflow's analysis, on activations from any program."""

from collections.abc import Sequence
from pathlib import Path

from roleprobe.activations.dataset import Activations
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.given import GivenProbe, open_probes
from roleprobe.probes.settings import Probing
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.compare import compare_roles
from roleprobe.study.folder import room_for_study


def analyze(
    folder: Path,
    out: Path,
    probe: Probing,
    resampling: Bootstrap,
    cores: int = 1,
    monitoring: Monitoring | None = None,
    probes: Sequence[GivenProbe] = (),
) -> None:
    """Write tables, figures, scores, the summary and the report for `folder` under `out`."""
    activations, given = Activations.open(folder), open_probes(probes)
    room_for_study(out, activations, with_activations=False)
    results = compare_roles(activations, probe, resampling, monitoring, probes=given, cores=cores)
    results.save(out, activations=False)
