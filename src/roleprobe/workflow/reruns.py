"""Has Snakemake make again what its receipt shows to be stale, as `--forcerun` would.

Only this module reaches into Snakemake's rules and its graph of jobs.
"""

import inspect
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

from roleprobe.workflow.receipts import is_stale, recipe_of

_graphs: list[Any] = []


class Command:
    """The `run` param of a rule: starts a library function, and has its receipts written."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._rule: Any = None
        self._checking = False

    def __call__(self, wildcards: Any, input: Sequence[str], output: Sequence[str]) -> str:
        recipe = self._recipe(wildcards, input) if self._rule else ""
        return shlex.join([*self._words, "--outputs", *output, "--recipe", recipe])

    def follow(self, rule: Any) -> None:
        # An input function is the one thing that Snakemake calls for every job while it plans.
        self._rule = rule
        rule.set_input(self._force_if_stale)

    def _force_if_stale(self, wildcards: Any) -> list[str]:
        if self._checking:
            return []
        self._checking = True
        try:
            values = dict(wildcards.items())
            recipe = self._recipe(wildcards, self._rule.expand_input(values)[0])
        finally:
            self._checking = False
        workflow = self._rule.workflow
        # What a killed job left is simply made again. This setting does not exist any earlier.
        workflow.dag_settings.force_incomplete = True
        _graphs[:] = [workflow.dag]
        outputs = self._rule.expand_output(values)[0]
        workflow.dag.forcefiles.update(path for path in outputs if is_stale(str(path), recipe))
        return []

    def _recipe(self, wildcards: Any, inputs: Iterable[str]) -> str:
        """Like Snakemake, it ignores params that take more than the wildcards."""
        params = [
            value(wildcards) if callable(value) else value
            for value in self._rule.params
            if not callable(value) or len(inspect.signature(value).parameters) == 1
        ]
        return recipe_of([self._rule.shellcmd, params], inputs)


def rerun_by_content(rules: Iterable[Any]) -> None:
    for rule in rules:
        if isinstance(command := rule.params.get("run"), Command):
            command.follow(rule)


def current_outputs() -> list[str]:
    """The files that this run was asked for, or needed, and that are now up to date."""
    return sorted(
        str(path)
        for graph in _graphs
        for job in graph.jobs
        if graph.finished(job) or not graph.needrun(job)
        for path in job.output
    )
