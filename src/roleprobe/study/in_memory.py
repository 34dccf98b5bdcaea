"""The calls that the workflow's rules make, in one process, each when it is first needed."""

import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, lru_cache, partial, wraps
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from roleprobe.activations.dataset import Activations
from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.figures.study import draw_figures
from roleprobe.files.csv_files import Tables
from roleprobe.files.rendered import Files
from roleprobe.findings.evidence import Evidence
from roleprobe.findings.layer_transfer import layer_transfer
from roleprobe.findings.merge import merge
from roleprobe.findings.scores import Scores, gather_scores
from roleprobe.monitor.export import ExportedMonitor, export_answer_monitor, export_monitor
from roleprobe.monitor.figure import draw_risk_coverage
from roleprobe.monitor.fitting import FittedMonitor, fit_monitors
from roleprobe.monitor.format import SavedMonitor
from roleprobe.monitor.settings import Monitoring
from roleprobe.probes.basis import Bases
from roleprobe.probes.controls import fit_controls
from roleprobe.probes.directions import Directions, find_directions
from roleprobe.probes.fits import FoldFits
from roleprobe.probes.folds import split
from roleprobe.probes.given_scores import score_probes
from roleprobe.probes.pairs import ladder_roles
from roleprobe.probes.per_layer import fit_bases, fit_cosine, fit_fold
from roleprobe.probes.probe import Probe
from roleprobe.probes.rival_fits import fit_rivals
from roleprobe.probes.rows import Splits, question_count
from roleprobe.probes.settings import Probing
from roleprobe.probes.states import States
from roleprobe.report.pages import report_page, summary_page
from roleprobe.report.provenance import record_study
from roleprobe.statistics.bootstrap import Resampled, bootstrap
from roleprobe.statistics.settings import Bootstrap
from roleprobe.study.audit import Audit

log = logging.getLogger(__name__)
T = TypeVar("T")
# Searching for the numerical libraries is slow.
_libraries = cache(ThreadpoolController)


def _product(make: Callable[[Any], T]) -> cached_property[T]:
    @wraps(make)
    def on_one_thread(self: Any) -> T:
        # As in the workflow: sums then round alike on any number of cores.
        with _libraries().limit(limits=1):
            return make(self)

    return cached_property(on_one_thread)


class Analysis:
    """Its properties are those of `roleprobe.study.products`."""

    def __init__(
        self,
        activations: Activations,
        probing: Probing,
        cores: int = 1,
        *,
        resampling: Bootstrap | None = None,
        monitoring: Monitoring | None = None,
        setup: Mapping[str, Any] | None = None,
        title: str = "",
        probes: Mapping[str, Probe] | None = None,
    ) -> None:
        self.activations, self.probing, self.cores = activations, probing, cores
        self.resampling, self.monitoring = resampling or Bootstrap(), monitoring or Monitoring()
        self.setup, self.title, self.record = setup or {}, title, activations.record
        self.probes, self.states = probes or {}, _shared_states(activations)
        self.answers = {role: activations.answers(role) for role in activations.roles}
        self.ladder = ladder_roles(self.answers, self.record["left_out"] if self.record else ())
        self._bases_of_controls: dict[int, Bases] = {}

    @_product
    def splits(self) -> Splits:
        rows = {role: self.activations.rows(role) for role in self.activations.roles}
        return split(rows, self.probing.folding)

    @_product
    def fits(self) -> dict[int, list[FoldFits]]:
        layers, folds, fits = self.activations.layers, range(self.probing.all_folds), {}
        log.info("Fitting the probes of %d layers in %d folds.", len(layers), len(folds))
        for layer in layers:
            fit = partial(fit_bases, states=self.states, probing=self.probing, layer=layer)
            found = self._each(fit, [[{role: rows}] for role, rows in self.splits[0].items()])
            bases = {role: basis for own in found for role, basis in own.items()}
            given = (self.splits, self.states, bases, self.ladder, self.probing, layer)
            fits[layer] = self._each(partial(fit_fold, *given), folds)
            self._bases_of_controls[layer] = {role: bases[role] for role in REQUIRED_ROLES}
        return fits

    @_product
    def cosines(self) -> dict[int, dict[str, float | bool]]:
        splits, states, fits = self.splits, self.states, self.fits
        return self._by_layer(lambda at: fit_cosine(splits, states, fits[at], self.probing, at))

    @_product
    def resampled(self) -> dict[int, Resampled]:
        splits, fits = self.splits, self.fits
        return self._by_layer(lambda layer: bootstrap(splits, fits[layer], self.resampling))

    @_product
    def rival_fits(self) -> list[FoldFits]:
        return fit_rivals(self.splits, self.activations.items, self.answers)

    @_product
    def control_fits(self) -> list[FoldFits]:
        fitted = (self._bases_of_controls, self.fits, self.rival_fits)
        return fit_controls(self.splits, self.states, *fitted, self.probing)

    @_product
    def scores(self) -> Scores:
        return gather_scores(self.splits, self.fits, self.control_fits)

    @_product
    def tables(self) -> Tables:
        fitted = (self.fits, self.control_fits, self.resampled, self.cosines)
        return merge(self.splits, self.answers, *fitted, self.ladder, self.probing, self.resampling)

    @_product
    def across_layers(self) -> Tables:
        return layer_transfer(self.splits, self.states, self.fits, self.resampling)

    @_product
    def audit(self) -> Audit | None:
        if not self.probes:
            return None
        fitted = (self.splits, self.fits, self.rival_fits, self.resampled)
        evidence = Evidence(*fitted, self.resampling, self.ladder, question_count(self.splits[0]))
        given = score_probes(self.probes, self.splits, self.states, self.rival_fits)
        return Audit.of(evidence, given)

    @property
    def reported(self) -> Tables:
        return self.tables | ({"audit": self.audit.table} if self.audit else {})

    @_product
    def directions(self) -> Directions:
        return find_directions(self.splits, self.fits, self.probing, self.record)

    @_product
    def fitted_monitors(self) -> dict[str, FittedMonitor]:
        fitted = (self.splits, self.states, self.fits)
        return fit_monitors(*fitted, self.ladder, self.probing, self.rival_fits)

    @_product
    def monitor(self) -> ExportedMonitor | None:
        return self._exported(export_monitor)

    @_product
    def answer_monitor(self) -> SavedMonitor | None:
        return self._exported(export_answer_monitor)

    @_product
    def figures(self) -> Files:
        return draw_figures(self.tables)

    @_product
    def risk_figure(self) -> Files | None:
        return draw_risk_coverage(self.monitor)

    @_product
    def provenance(self) -> dict[str, Any]:
        items = self.activations.items
        return record_study(self.setup, self.record, items, self.monitor, self.answer_monitor)

    @_product
    def summary(self) -> Files:
        return summary_page(self.title, self.reported, self.provenance, Files())

    @_product
    def report(self) -> Files:
        shown = (self.reported, self.across_layers, self.scores, self.figures, self.risk_figure)
        cases = (self.activations.items, self.answers)
        return report_page(self.title, *shown, self.provenance, *cases, Files())

    def _exported(self, export: Callable[..., T]) -> T:
        settings = (self.monitoring, self.resampling)
        return export(self.splits, self.fitted_monitors, self.record, *settings)

    def _by_layer(self, make: Callable[[int], T]) -> dict[int, T]:
        layers = self.activations.layers
        return dict(zip(layers, self._each(make, layers), strict=True))

    def _each(self, make: Callable[[Any], T], places: Iterable[Any]) -> list[T]:
        if self.cores == 1:
            return [*map(make, places)]
        with ThreadPoolExecutor(self.cores) as pool:
            return [*pool.map(make, places)]


def _shared_states(activations: Activations) -> States:
    """The folds of a layer share one reading of its files."""
    lock, remembered = Lock(), lru_cache(len(activations.roles))(activations.layer)

    def read(role: str, layer: int) -> Any:
        with lock:
            return remembered(role, layer)

    return States(read, getattr(activations, "folder", Path()))
