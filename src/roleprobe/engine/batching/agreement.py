"""How far a way's results are from those of prompts run alone, and how far rounding moves them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from roleprobe.engine.batching.padded import Padded
from roleprobe.engine.batching.prefix_cache import PrefixCache
from roleprobe.engine.batching.tree import Tree
from roleprobe.engine.batching.way import Way
from roleprobe.engine.hooked_model import HookedModel
from roleprobe.engine.requests import Read, Reading
from roleprobe.models.memory import does_not_fit, fits
from roleprobe.models.threads import after_forward

Part = TypeVar("Part")

WAYS: dict[str, type[Way]] = {
    "tree": Tree,
    "prefix_cache": PrefixCache,
    "padded": Padded,
    "alone": Way,
}
EXACT_TOLERANCE = 1e-4
MOST_NUDGES = 6


class Agreement(ABC, Generic[Part]):
    """The measure of ways on one model and sample. Errors are relative."""

    reference: str
    """What the ways are compared with."""

    def __init__(self, hooked: HookedModel, sample: Sequence[Part]) -> None:
        self.hooked, self.sample = hooked, sample
        self._roundings: list[float] = []

    @abstractmethod
    def error_on(self, way: str, some: Sequence[Part]) -> float:
        """Against results that were computed before, so that `alone` can differ from them too."""

    def error(self, way: str) -> float:
        """A long question that does not fit with the others must not cost all the fast way."""
        errors: list[float] = []

        def measure(some: Sequence[Part]) -> bool:
            return fits(lambda: errors.append(self.error_on(way, some)))

        if not measure(self.sample) and not all(measure([part]) for part in self.sample):
            raise MemoryError("one question's prompts do not fit in memory together")
        return float(np.max(errors))

    def roundings(self) -> Iterator[float]:
        """How far plain passes move when their embeddings are rounded another way. A pass each.

        Every later rounding then falls otherwise too, as it does in another batch.
        """
        model = self.hooked.model
        # Quantised layers may round their input, whatever the model's type.
        step = torch.finfo(torch.bfloat16 if hasattr(model, "hf_quantizer") else model.dtype).eps
        for seed, part in enumerate(islice(cycle(reversed(self.sample)), MOST_NUDGES)):
            if seed == len(self._roundings):
                with after_forward(model.get_input_embeddings(), partial(_nudged, step, seed)):
                    self._roundings.append(self.error_on("alone", [part]))
            yield self._roundings[seed]


class ReadAgreement(Agreement[list[Read]]):
    """Each part of the sample holds one question's prompts."""

    reference = "prompts run alone"

    def __init__(
        self, hooked: HookedModel, sample: Sequence[list[Read]], compared: Sequence[Read], rows: int
    ) -> None:
        """A batch has room for `rows` of the longest prompt."""
        super().__init__(hooked, sample)
        self._rows = rows
        self._expected: dict[Read, Reading] = {}
        if not fits(lambda: self._expected.update({r: hooked.read_alone(r) for r in compared})):
            what = f"The longest prompt, of {max(len(read.tokens) for read in compared)} tokens,"
            raise does_not_fit(what, hooked.device.type != "cpu")
        self.tokens_run = {"alone": sum(len(read.tokens) for group in sample for read in group)}
        """For the sample, by each way that has run it."""

    def error_on(self, way: str, some: Sequence[list[Read]]) -> float:
        reads, reader = [read for group in some for read in group], WAYS[way](self.hooked)
        if way == "alone":
            return self._worst(reader, [read for read in reads if read in self._expected])
        before = self.hooked.tokens_run
        error = self._worst(reader, reads)
        if some is self.sample:
            self.tokens_run[way] = self.hooked.tokens_run - before
        # The last prompts come a second time, as follow-ups that reuse what the way has kept.
        return max(error, self._worst(reader, some[-1]))

    def _worst(self, way: Way, reads: Sequence[Read]) -> float:
        errors = [0.0]
        for batch in way.batches(reads, self._rows * max(len(read.tokens) for read in reads)):
            for read, found in zip(batch, way.run(batch), strict=True):
                if read in self._expected:
                    errors.append(difference(found, self._expected[read]))
        return float(np.max(errors))


def difference(found: Reading, expected: Reading) -> float:
    distance = np.linalg.norm(found.states - expected.states, axis=1)
    error = float((distance / np.linalg.norm(expected.states, axis=1)).max())
    if found.next_token and expected.next_token:
        gaps = np.subtract(found.next_token.probabilities, expected.next_token.probabilities)
        # Rounding moves a probability several times as far as it moves a state.
        error = max(error, float(np.abs(gaps).max()) / 4)
    return error


def _nudged(step: float, seed: int, _: Any, __: Any, embeddings: torch.Tensor) -> torch.Tensor:
    """Each number stays, or becomes its neighbour in a type whose relative step is `step`."""
    noise = torch.from_numpy(np.random.default_rng(seed).random(embeddings.shape, np.float32) - 0.5)
    return (embeddings + embeddings * (step * noise.to(embeddings.device))).to(embeddings.dtype)
