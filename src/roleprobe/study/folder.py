"""A study's folder of results, written and read outside the workflow."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from roleprobe.activations.dataset import Activations
from roleprobe.activations.paths import answers_path, is_of_activations
from roleprobe.errors import UserError
from roleprobe.files import earlier_releases
from roleprobe.files.csv_files import Tables, read_tables
from roleprobe.files.damage import CURE
from roleprobe.files.manifest import MANIFEST, Stamp, read_manifest
from roleprobe.files.ownership import Stale, require_room, written_in
from roleprobe.files.swap import recover
from roleprobe.monitor.format import CARD, PROBE, REFERENCE, read_monitor, write_monitor
from roleprobe.report.provenance import is_the_workflows
from roleprobe.study.products import PRODUCTS

CAUSAL_FILES = ("tables/causal*.csv", "figures/figure_causal.*", "causal/*.parquet")
MONITOR_FILES = (CARD, PROBE, REFERENCE, MANIFEST)
VERDICT, PROVENANCE = "tables/verdict.csv", "provenance.json"
PEERS = "peers.csv"


def result_names() -> set[str]:
    """The files that an analysis can write."""
    return {name for own in PRODUCTS.values() for place in own.places for name in _files_at(place)}


def is_of_a_study(name: str) -> bool:
    """Of the files that roleprobe wrote in a folder: all but a monitor or a comparison."""
    return name not in (*MONITOR_FILES, PEERS)


def stored_results(folder: Path) -> list[str]:
    """The files of the study there, without its activations and without the user's own."""
    recover(folder)
    names = set(_saved(folder))
    if not names:
        patterns = (*result_names(), *CAUSAL_FILES, *earlier_releases.UNSTAMPED)
        found = (path for pattern in patterns for path in folder.glob(pattern))
        names = {path.relative_to(folder).as_posix() for path in found}
    return sorted(name for name in filter(_is_a_result, names) if (folder / name).is_file())


def read_all_tables(folder: Path) -> Tables:
    names = [name for name in stored_results(folder) if Path(name).match("tables/*.csv")]
    if VERDICT not in names:
        raise UserError(
            f"{folder} has no {VERDICT}. Give a study's own folder, such as "
            "results/<dataset>/<model>, once its run has finished."
        )
    tables, saved = read_tables(*(folder / name for name in names)), _saved(folder)
    for name in names:
        least = (saved[name].lines or 0) if name in saved else 1 + (name == VERDICT)
        if (folder / name).read_bytes().count(b"\n") < least:
            raise UserError(f"{folder / name} is damaged (its last rows are missing). {CURE}")
    return tables


def read_product(folder: Path, name: str) -> Any:
    """An earlier release wrote fewer tables and figures, and no directions."""
    product, stored = PRODUCTS[name], set(stored_results(folder))
    places = list(product.places)
    present = [place for place in places if stored.intersection(_files_at(place))]
    if not present:
        return None
    # Readers outside `files` know a file by its position, so none may take a missing one's.
    if not product.module.startswith("files."):
        needed = [p for p in places if p in present or p in earlier_releases.STAMPED]
        present = places[: places.index(needed[-1]) + 1]
    return product.read(*(folder / place for place in present))


def write_products(folder: Path, product: Callable[[str], Any]) -> None:
    for name, stored in PRODUCTS.items():
        if stored.places and (value := product(name)) is not None:
            stored.write(value, *(folder / place for place in stored.places))


def copy_files(source: Path, names: Iterable[str], folder: Path) -> None:
    for name in map(Path, names):
        if name.name == CARD:
            # Written anew, since a monitor of version 0.2 holds one of its study's questions.
            write_monitor(read_monitor(source / name.parent), folder / name.parent)
        elif name.name not in MONITOR_FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)


def holds_activations(folder: Path) -> bool:
    if _saved(folder):
        return any(map(is_of_activations, written_in(folder)))
    return (folder / "activations" / "generator").is_dir()


def room_for_study(
    folder: Path, activations: Activations | None, with_activations: bool
) -> tuple[set[str], Stale]:
    """What `replacing` needs to save a study there. Raises if it may not be saved there."""
    ours = written_in(folder)
    if _is_the_workflows(folder):
        raise UserError(
            f"{folder} holds a study of the workflow, which this would overwrite. Write to another "
            "folder, or delete that one first."
        )
    if activations and with_activations:
        names, stale = result_names() | activations.file_names(), is_of_a_study
    else:
        names, stale = result_names(), _is_a_result
        if any(map(is_of_activations, ours)) and not (activations and activations.lie_in(folder)):
            raise UserError(
                f"{folder} holds another study's activations, which these tables would not match. "
                "Write to another folder, or delete that one first."
            )
    require_room(folder, names, stale)
    return names, stale


def _saved(folder: Path) -> dict[str, Stamp]:
    """The manifest's files. Nothing for a study of the workflow or of an earlier release."""
    files = read_manifest(folder / MANIFEST).files
    return files if PROVENANCE in files else {}


def _is_the_workflows(folder: Path) -> bool:
    listed, answers = read_manifest(folder / MANIFEST).files, answers_path(Path(), "generator")
    if PROVENANCE in listed:
        return False
    # One that is missing, or is the user's own, says nothing.
    with suppress(UserError):
        return is_the_workflows(folder / PROVENANCE)
    return (folder / answers).exists() and answers.as_posix() not in listed


def _is_a_result(name: str) -> bool:
    return is_of_a_study(name) and not is_of_activations(name)


def _files_at(place: str) -> list[str]:
    """A place without a suffix is a monitor's folder."""
    return [place] if Path(place).suffix else [f"{place}/{file}" for file in MONITOR_FILES]
