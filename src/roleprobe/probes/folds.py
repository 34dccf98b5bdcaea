"""Draws the folds once, for every role, layer and probe."""

import logging
import warnings
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.model_selection import StratifiedKFold

from roleprobe.activations.reading import REQUIRED_ROLES
from roleprobe.errors import UserError
from roleprobe.files.hashing import draw
from roleprobe.probes.rows import Rows, Splits
from roleprobe.probes.settings import Probing

log = logging.getLogger(__name__)


def split(rows: Mapping[str, pa.Table], folding: Probing) -> Splits:
    seeds = [draw("folds", folding.seed, index) % 2**32 for index in range(1, folding.repeats)]
    splits = [assign_folds(rows, folding.folds, seed) for seed in (folding.seed, *seeds)]
    generator, verifier = (splits[0][role].units for role in REQUIRED_ROLES)
    if not np.intersect1d(generator, verifier).size:
        log.warning(
            "generator and verifier share no question_id. If they saw the same questions, give "
            "those the same ids, or a question can be on both sides of a fit."
        )
    return splits


def assign_folds(tables: Mapping[str, pa.Table], folds: int, seed: int) -> dict[str, Rows]:
    units, count = _units(tables)
    labels = {role: table["label"].to_numpy() for role, table in tables.items()}
    strata = np.zeros(count, int)
    for role in tables:
        right, wrong = (np.unique(units[role][labels[role] == value]) for value in (0, 1))
        if min(len(right), len(wrong)) < folds:
            raise UserError(
                f"The role {role} has {len(wrong)} questions with a wrong answer and {len(right)} "
                f"with a right one, and {folds} folds need at least {folds} of each. Use more "
                "questions, harder or easier ones, or lower `probe.folds`. "
                "The activations are kept."
            )
        if role in REQUIRED_ROLES:
            strata *= 4
            strata[right] += 1
            strata[wrong] += 2
    if np.bincount(strata).max() < folds:
        strata[:] = 0
    fold_of = np.empty(count, np.int32)
    with warnings.catch_warnings():
        # A rare mix of labels within a question is no fault.
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = StratifiedKFold(folds, shuffle=True, random_state=seed)
        for fold, (_, members) in enumerate(splitter.split(strata, strata)):
            fold_of[members] = fold
    return {
        role: Rows(
            table.append_column("unit", [units[role]]).append_column("fold", [fold_of[units[role]]])
        )
        for role, table in tables.items()
    }


def _units(tables: Mapping[str, pa.Table]) -> tuple[dict[str, np.ndarray], int]:
    """Number the distinct questions. An id keeps one group, whichever role's file names it."""
    group_of: dict[str, str] = {}
    for table in tables.values():
        named = table.filter(pc.is_valid(table["group"]))
        group_of |= zip(named["question_id"].to_pylist(), named["group"].to_pylist(), strict=True)
    groups = {
        role: [group_of.get(name, name) for name in table["question_id"].to_pylist()]
        for role, table in tables.items()
    }
    number = {name: i for i, name in enumerate(sorted(set().union(*groups.values())))}
    units = {role: np.array([number[n] for n in names], np.int64) for role, names in groups.items()}
    return units, len(number)
