"""The interface of a way, and the simplest one."""

from collections.abc import Sequence

from roleprobe.extraction.hooked_model import HookedModel
from roleprobe.extraction.requests import Read, Reading


class BatchingStrategy:
    """One prompt at a time. The faster ways override both methods."""

    lookahead = 1
    """How many token budgets of prompts it likes to choose its batches from."""

    def __init__(self, hooked: HookedModel) -> None:
        self.hooked = hooked

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        return [[read] for read in reads]

    def run(self, batch: Sequence[Read]) -> list[Reading]:
        return [self.hooked.read_alone(read) for read in batch]
