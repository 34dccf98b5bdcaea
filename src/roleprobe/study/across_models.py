"""`roleprobe.compare_models`: each model's own states against every other model."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from roleprobe.activations.dataset import Activations
from roleprobe.cores import CORES
from roleprobe.errors import UserError
from roleprobe.files.csv_files import Tables, as_stored, write_table
from roleprobe.files.ownership import replacing
from roleprobe.findings.peers import against_peer
from roleprobe.probes.peers import require_comparable
from roleprobe.probes.settings import Probing
from roleprobe.report.peer_sentences import pairs_in
from roleprobe.settings import validated
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.folder import PEERS


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    tables: Tables

    def save(self, folder: str | Path) -> None:
        """Write `peers.csv` there."""
        with replacing(Path(folder).expanduser(), {PEERS}) as staged:
            write_table(self.tables["peers"], staged / PEERS)

    def __repr__(self) -> str:
        lines = []
        for names, conclusion, answers in pairs_in(self.tables["peers"]):
            lines.append(f"{names['model']}, with {names['peer']} as its peer. {conclusion}")
            lines += [f"  {question} {text}" for question, text in answers.items()]
        return "\n".join(lines)


def compare_models(
    models: Mapping[str, Activations],
    probe: Probing | Mapping[str, Any] | None = None,
    bootstrap: Bootstrap | Mapping[str, Any] | None = None,
    *,
    cores: int = CORES,
    dataset: str = "",
) -> Comparison:
    """Do a model's own states predict its errors better than each other model's do?

    `probe` and `bootstrap` are as for `compare_roles`. `dataset` fills the column of that name.
    """
    if not _are_named_activations(models) or len(models) < 2:
        raise UserError(
            "compare_models takes the Activations of two models or more, by name, as in "
            '`{"small": activations, "large": results.activations}`.'
        )
    settings = validated(Probing, probe, "probe"), validated(Bootstrap, bootstrap, "bootstrap")
    for first, second in combinations(models, 2):
        require_comparable((first, second), models[first], models[second])

    def compared(pair: tuple[str, str]) -> pd.DataFrame:
        own, peer = (models[name] for name in pair)
        return against_peer((dataset, "default", *pair), own, peer, *settings)

    # One thread a pair, as in the workflow: sums then round alike on any number of cores.
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
        pairs = list(pool.map(compared, permutations(models, 2)))
    return Comparison({"peers": as_stored(pd.concat(pairs))})


def _are_named_activations(given: object) -> bool:
    return isinstance(given, Mapping) and all(
        isinstance(name, str) and name and isinstance(value, Activations)
        for name, value in given.items()
    )
