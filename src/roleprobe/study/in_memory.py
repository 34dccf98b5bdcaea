"""Runs the steps on one machine, each when what it gives is first asked for."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from roleprobe.activations.dataset import Activations
from roleprobe.probes.pairs import ladder_roles
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States
from roleprobe.study.step import Place, Step, named
from roleprobe.study.steps import GIVEN_BY

log = logging.getLogger(__name__)


class Analysis:
    def __init__(
        self, activations: Activations, probing: Probing, cores: int = 1, **given: Any
    ) -> None:
        """`given` holds the other settings that the steps need, by their names there."""
        roles, record = activations.roles, activations.record
        self._layers, self._folds, self._cores = activations.layers, probing.all_folds, cores
        self._made: dict[str, dict[tuple, Any]] = {}
        self._given = given | {
            "probing": probing,
            "folding": probing.folding,
            "rows": {role: activations.rows(role) for role in roles},
            "answers": {role: activations.answers(role) for role in roles},
            "states": _shared_states(activations),
            "ladder": ladder_roles(roles, record["left_out"] if record else ()),
            "record": record,
            "items": activations.items,
            "causal": {},
        }

    def __getitem__(self, name: str) -> Any:
        return self._value(name, {})

    def _value(self, name: str, within: Place) -> Any:
        if name in within:
            return within[name]
        if name in self._given:
            return self._given[name]
        step = GIVEN_BY[name]
        if name not in self._made:
            self._made[name] = self._run(step)
        made, places = self._made[name], step.places(self._layers, self._folds, within)
        return step.gathered(lambda place: made[tuple(place.values())], places, within)

    def _run(self, step: Step) -> dict[tuple, Any]:
        places = step.places(self._layers, self._folds, {})
        calls = [{name: self._value(name, at) for name in step.needs} for at in places]
        if "fold" in step.over:
            log.info("Fitting the probes of %d layers in %d folds.", len(self._layers), self._folds)
        values = _call_all(step, calls, self._cores)
        return {tuple(at.values()): value for at, value in zip(places, values, strict=True)}


def _call_all(step: Step, calls: Sequence[Mapping[str, Any]], cores: int) -> list[Any]:
    function = named(step.function)
    # One thread a call, as in the workflow: sums then round alike on any number of cores.
    with _libraries(step.function).limit(limits=1):
        if cores == 1 or len(calls) == 1:
            return [function(**arguments) for arguments in calls]
        with ThreadPoolExecutor(cores) as pool:
            return list(pool.map(lambda arguments: function(**arguments), calls))


@lru_cache
def _libraries(function: str) -> ThreadpoolController:
    """Searching for them is slow, and only an import of a step's function can add one."""
    return ThreadpoolController()


def _shared_states(activations: Activations) -> States:
    """The folds of a layer share one reading of its files."""
    lock, remembered = Lock(), lru_cache(len(activations.roles))(activations.layer)

    def read(role: str, layer: int) -> Any:
        with lock:
            return remembered(role, layer)

    return States(read, getattr(activations, "folder", Path()))
