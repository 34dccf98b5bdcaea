"""The activations that `extract` returns."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from roleprobe.activations.dataset import Activations
from roleprobe.activations.formats import ANSWERS, ROW_COLUMNS
from roleprobe.activations.reading import ordered_rows
from roleprobe.activations.record import Record
from roleprobe.engine.requests import widened
from roleprobe.extraction.replies import Row
from roleprobe.questions.store import Item


class HeldActivations(Activations):
    """States stay in the model's own type, once for all rows that share them, until asked for."""

    def __init__(
        self, rows: Mapping[str, Sequence[Row]], width: int, items: Sequence[Item], record: Record
    ) -> None:
        self.roles, self.layers, self.record = list(rows), sorted(record["layers"]), record
        self._items, self._width = list(items), width
        self._index = {layer: index for index, layer in enumerate(record["layers"])}
        self._answers, self._rows, self._stored = {}, {}, {}
        for role, own in rows.items():
            self._answers[role] = pa.Table.from_pylist([row.columns for row in own], ANSWERS)
            described = self._answers[role].select(ROW_COLUMNS.names)
            self._rows[role], order = ordered_rows(f"The rows of {role}", described, True)
            self._stored[role] = [own[index].stored[record["readout"]] for index in order]

    def answers(self, role: str) -> pa.Table:
        self._require(role)
        return self._answers[role]

    def layer(self, role: str, layer: int) -> tuple[pa.Table, np.ndarray]:
        self._require(role, layer)
        states = [stored[self._index[layer]] for stored in self._stored[role]]
        return self._rows[role], joined(states).reshape(-1, self._width)


def joined(states: Sequence[np.ndarray]) -> np.ndarray:
    """In float32. An earlier cache may have given some of them in another type."""
    if len({state.dtype for state in states}) == 1:
        return widened(np.concatenate(states))
    return np.concatenate([np.empty(0, np.float32), *map(widened, states)])
