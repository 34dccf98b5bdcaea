"""`roleprobe.compare_roles`: the whole analysis, in this process."""

from collections.abc import Mapping
from typing import Any

from roleprobe.activations.dataset import Activations, StoredActivations
from roleprobe.activations.paths import layer_path
from roleprobe.cores import CORES
from roleprobe.errors import UserError
from roleprobe.files.hashing import digest, file_digest
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.given_scores import check_probes
from roleprobe.probes.probe import Probe
from roleprobe.probes.settings import Probing
from roleprobe.settings import validated
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.in_memory import Analysis
from roleprobe.study.results import Results


def compare_roles(
    activations: Activations,
    probe: Probing | Mapping[str, Any] | None = None,
    bootstrap: Bootstrap | Mapping[str, Any] | None = None,
    monitor: Monitoring | Mapping[str, Any] | None = None,
    *,
    probes: Mapping[str, Probe] | None = None,
    cores: int = CORES,
    title: str | None = None,
) -> Results:
    """Fit each role's probes, test them on the other roles, and say whether and where they fail.

    `probe`, `bootstrap` and `monitor` take the keys of the config's sections of those names.
    `probes` are your own, by name, to audit.
    """
    if not isinstance(activations, Activations):
        raise UserError(
            f"compare_roles takes Activations, not {type(activations).__name__}. Get them from "
            "`roleprobe.extract` or `roleprobe.Activations.open`."
        )
    if isinstance(probe, Probe):
        raise UserError('`probe` holds settings. Give your own as `probes={"mine": probe}`.')
    probing = validated(Probing, probe, "probe")
    resampling = validated(Bootstrap, bootstrap, "bootstrap")
    monitoring = validated(Monitoring, monitor, "monitor")
    sections = {"probe": probing, "bootstrap": resampling, "monitor": monitoring}
    setup = {"config": {name: found.model_dump() for name, found in sections.items()}}
    record = activations.record
    analysis = Analysis(
        activations,
        probing,
        cores,
        resampling=resampling,
        monitoring=monitoring,
        setup=setup | {"layers": activations.layers} | _source(activations),
        title=title or (record["checkpoint"]["id"] if record else "Activations from files"),
        probes=probes,
    )
    check_probes(analysis.probes, analysis.splits[0], analysis.states, activations.layers, record)
    # A bad file is reported before the first fit.
    for layer in reversed(activations.layers):
        analysis.states.at(layer, analysis.splits[0])
    return Results.of(analysis, activations)


def _source(activations: Activations) -> dict[str, str]:
    """Where the questions are not known, the files stand for them."""
    if activations.items is not None or not isinstance(activations, StoredActivations):
        return {}
    folder, layers = activations.folder, activations.layers
    files = [layer_path(folder, role, layer) for role in activations.roles for layer in layers]
    return {"data_hash": digest([*map(file_digest, files)])}
