"""Runs one step as the workflow does: from the files of earlier steps to its own."""

import json
from pathlib import Path
from typing import Any

from roleprobe.activations.paths import ACTIVATIONS, QUESTIONS, answers_path
from roleprobe.study.step import Place, Step, named
from roleprobe.study.steps import GIVEN_BY, STEPS

SETTINGS = {
    "folding": "probes.settings:Probing",
    "probing": "probes.settings:Probing",
    "resampling": "statistics.settings:Bootstrap",
    "monitoring": "monitor.settings:Monitoring",
}
# What the jobs that load the model left in the study's folder, by the function that reads it.
READERS = {
    "rows": "activations.reading:read_rows",
    "answers": "files.parquet:read_parquet",
    "states": "probes.states:States",
    "record": "activations.record:read_record",
    "items": "questions.store:read_items",
    "causal": "files.rendered:read_files",
}


def run_step(step: str, work: Path, results: Path, given: str) -> None:
    """`given` is JSON: the settings that the step needs, and where in the study it stands."""
    [found], values = (known for known in STEPS if known.name == step), json.loads(given)
    place = {name: values[name] for name in found.over}

    def paths(of: Step, at: Place) -> list[Path]:
        return [Path(file.format(work=work, results=results, **at)) for file in of.files]

    def argument(name: str) -> Any:
        if earlier := GIVEN_BY.get(name):
            if not earlier.applies(values.get("ladder", ())):
                return None
            places = earlier.places(values.get("layers", ()), values.get("folds", 0), place)
            return earlier.gathered(
                lambda at: earlier.format.read(*paths(earlier, at)), places, place
            )
        if name == "causal":
            # Only the files that are named: others may be left from when the test was on.
            return named(READERS[name])(*map(Path, values.get(name, ())))
        if name in READERS:
            return _extracted(name, named(READERS[name]), results, values.get("roles", ()))
        return named(SETTINGS[name])(**values[name]) if name in SETTINGS else values[name]

    made = named(found.function)(**{name: argument(name) for name in found.needs})
    found.format.write(made, *paths(found, place))


def modules_of(step: Step) -> list[str]:
    """All that `run_step` imports for it, so that an edit to one of them reruns it."""
    formats = [GIVEN_BY[name].format for name in step.needs if name in GIVEN_BY]
    functions = [(SETTINGS | READERS).get(name) for name in step.needs]
    modules = [name.split(":")[0] for name in (step.function, *functions) if name]
    return sorted({*modules, *(stored.module for stored in (step.format, *formats))})


def _extracted(name: str, reader: Any, results: Path, roles: list[str]) -> Any:
    if name in ("rows", "answers"):
        return {role: reader(answers_path(results, role)) for role in roles}
    if name == "states":
        return reader.in_folder(results / ACTIVATIONS)
    return reader(results / QUESTIONS if name == "items" else results)
