"""A study's folder of results, written and read outside the workflow."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roleprobe.activations.paths import answers_path
from roleprobe.errors import UserError
from roleprobe.files.atomic import atomic
from roleprobe.files.csv_files import Tables, read_tables
from roleprobe.report.provenance import is_the_workflows
from roleprobe.study.step import Step
from roleprobe.study.steps import GIVEN_BY, STEPS

RESULT_STEPS = [step for step in STEPS if step.is_result]
CAUSAL_FILES = ("tables/causal*.csv", "figures/figure_causal.*", "causal/*.parquet")


def read_all_tables(folder: Path) -> Tables:
    if not (folder / "tables" / "verdict.csv").exists():
        raise UserError(
            f"{folder} has no tables/verdict.csv. Give a study's own folder, such as "
            "results/<dataset>/<model>, once its run has finished."
        )
    return read_tables(*sorted(folder.glob("tables/*.csv")))


def read_product(folder: Path, name: str) -> Any:
    """An earlier release wrote fewer tables and figures, and no directions."""
    step = GIVEN_BY[name]
    paths = [path for path in _paths(step, folder) if path.exists()]
    return step.format.read(*paths) if paths else None


def write_products(folder: Path, product: Callable[[str], Any]) -> None:
    """Whatever earlier results left in the places of these is removed."""
    values = [product(step.gives) for step in RESULT_STEPS]
    for step, value in zip(RESULT_STEPS, values, strict=True):
        paths = _paths(step, folder)
        for path in paths:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if value is not None:
            step.format.write(value, *paths)


def copy_causal_test(source: Path, folder: Path) -> None:
    for path in (path for pattern in CAUSAL_FILES for path in source.glob(pattern)):
        with atomic(folder / path.relative_to(source)) as partial:
            shutil.copyfile(path, partial)


def refuse_to_overwrite(folder: Path, with_activations: bool) -> None:
    provenance = folder / "provenance.json"
    has_answers = answers_path(folder, "generator").exists()
    if is_the_workflows(provenance) if provenance.exists() else has_answers:
        raise UserError(
            f"{folder} holds a study of the workflow, which this would overwrite. Write to another "
            "folder, or delete that one first."
        )
    if has_answers and not with_activations:
        raise UserError(
            f"{folder} holds a study with its activations, which these tables would no longer "
            "match. Write to another folder, or delete that one first."
        )


def _paths(step: Step, folder: Path) -> list[Path]:
    return [folder / file.removeprefix("{results}/") for file in step.files]
