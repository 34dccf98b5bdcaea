"""The causal test's forward passes, as the workflow runs them."""

import csv
from pathlib import Path

from roleprobe.activations.dataset import Activations
from roleprobe.causal.outcomes import measure_outcomes
from roleprobe.causal.settings import OUTCOMES_FILE, Causal
from roleprobe.engine.settings import Extraction
from roleprobe.files.parquet import write_parquet
from roleprobe.models.files import read_model_files
from roleprobe.models.loading import Loader
from roleprobe.probes.rows import read_roles


def intervene(
    study: Path, rows: Path, model: Path, settings: Causal, extraction: Extraction
) -> None:
    layers = settings.layers or [_verdicts_layer(study)]
    loader = Loader.on_gpus(read_model_files(model, extraction.cache), extraction.gpus)
    activations, roles = Activations.open(study), read_roles(rows)
    outcomes = measure_outcomes(loader, activations, roles, layers, settings, extraction)
    write_parquet(outcomes, study / OUTCOMES_FILE, {"causal": settings.model_dump(mode="json")})


def _verdicts_layer(study: Path) -> int:
    with (study / "tables" / "verdict.csv").open(encoding="utf-8", newline="") as file:
        return int(next(csv.DictReader(file))["layer"])
