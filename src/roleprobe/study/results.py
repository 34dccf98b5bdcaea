"""`roleprobe.Results`: what an analysis found, fresh or from a folder."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from roleprobe.activations.dataset import Activations
from roleprobe.errors import UserError
from roleprobe.files.csv_files import Tables
from roleprobe.files.damage import reading
from roleprobe.files.hashing import file_digest
from roleprobe.files.ownership import replacing
from roleprobe.files.rendered import Picture, read_files
from roleprobe.probes.probe import Probe
from roleprobe.report.audit import Audited, audited
from roleprobe.report.by_question import by_question
from roleprobe.report.verdict import Verdict
from roleprobe.study import folder as study_folder
from roleprobe.study.in_memory import Analysis


class Results:
    """What a study found. `activations` and `provenance` say what it was made from."""

    tables: Tables
    """A DataFrame for each CSV table, by its name."""

    def __init__(
        self,
        product: Callable[[str], Any],
        tables: Tables,
        activations: Activations | None,
        folder: Path | None = None,
        renew: Callable[[Path], None] | None = None,
    ) -> None:
        """`product` takes a name in `study.products`, and gives it or None.

        `renew` writes over a copy of `folder` whatever has been made anew.
        """
        self._product, self.tables, self.activations = product, tables, activations
        self._folder, self._renew = folder, renew
        self._stamp = folder and file_digest(folder / study_folder.VERDICT)

    @classmethod
    def of(cls, analysis: Analysis, activations: Activations) -> "Results":
        """Figures and pages wait until they are asked for. All that reads activations is done."""
        tables = analysis.reported | analysis.across_layers
        if monitor := analysis.monitor:
            tables["risk_coverage"] = monitor.risk
        copies = {name: table.copy() for name, table in tables.items()}
        return cls(partial(getattr, analysis), copies, activations)

    @classmethod
    def open(cls, folder: str | Path) -> "Results":
        """What the workflow, `roleprobe analyze` or `save` wrote, in any release."""
        folder = Path(folder).expanduser()
        tables = study_folder.read_all_tables(folder)
        activations = Activations.open(folder) if study_folder.holds_activations(folder) else None
        product = cache(lambda name: study_folder.read_product(opened._unchanged(folder), name))
        opened: Results = cls(product, tables, activations, folder)
        return opened

    @cached_property
    def verdict(self) -> Verdict:
        """It prints as the three answers, the advice and the warnings."""
        with reading(self._folder / "tables") if self._folder else nullcontext():
            return Verdict.of(self.tables)

    @cached_property
    def audits(self) -> dict[str, Audited]:
        """The three answers for each of your own probes, by its name."""
        return audited(self.tables)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every out-of-fold score, as in `scores.parquet`."""
        return self._needed("scores").own.to_pandas()

    @cached_property
    def questions(self) -> pd.DataFrame:
        """A row a question: its text, your own columns, `gold`, the model's `answer`, and `label`.

        Label 1 means wrong. `generator_score` and `verifier_score` compare only within a `fold`.
        `generator_rank` and `verifier_rank` are the share of its right answers that score lower.
        A column of yours whose name is taken gets `your_` in front.
        """
        known = self.activations
        items, answers = (known.items, known.answers("generator")) if known else (None, None)
        return by_question(self._needed("scores").own, self.tables, items, answers)

    @property
    def provenance(self) -> dict[str, Any]:
        return self._needed("provenance")

    def direction(self, role: str, layer: int, kind: str = "probe") -> np.ndarray:
        """In raw residual coordinates, toward wrong. `kind` is `probe` or `mean_difference`."""
        return self._needed("directions").get(role, layer, kind)

    def probe(self, role: str, layer: int | None = None) -> Probe:
        """The mean of the folds' probes, on raw states: by default at the layer that they chose."""
        return self._needed("directions").probe(role, layer)

    def figure(self, name: str = "ladder") -> Picture:
        """Shows itself in a notebook, and has `png` and `pdf`."""
        files = self._needed("figures") | (self._product("risk_figure") or {})
        if self._folder:
            stored = study_folder.stored_results(self._unchanged(self._folder))
            paths = (self._folder / name for name in stored if name.startswith("figures/"))
            files = read_files(*paths) | files
        return Picture.among(files, name)

    def save(self, folder: str | Path, activations: bool = True) -> None:
        """Write the folder that the workflow writes, with or without answers and activations."""
        folder = Path(folder).expanduser()
        names, stale = study_folder.room_for_study(folder, self.activations, activations)
        copied = study_folder.stored_results(self._unchanged(self._folder)) if self._folder else []
        with replacing(folder, {*names, *copied}, stale) as staged:
            if self._folder:
                study_folder.copy_files(self._folder, copied, staged)
                if self._renew:
                    self._renew(staged)
            else:
                study_folder.write_products(staged, self._product)
            if activations and self.activations:
                self.activations.write(staged)

    def __repr__(self) -> str:
        return f"Results({self.verdict.sentence!r})"

    def _unchanged(self, folder: Path) -> Path:
        """Most files are read only when they are asked for, and must still be of this study."""
        with reading(verdict := folder / study_folder.VERDICT):
            if file_digest(verdict) != self._stamp:
                raise UserError(f"{folder} holds another study than was opened. Open it again.")
        return folder

    def _needed(self, name: str) -> Any:
        if (found := self._product(name)) is None:
            raise UserError(
                f"These results hold no {name}. To get them, run the study again, or pass its "
                "activations to `roleprobe.compare_roles`."
            )
        return found
