"""The interface of a way, and the simplest one."""

from collections.abc import Sequence
from typing import Any

from roleprobe.engine.hooked_model import HookedModel, Step
from roleprobe.engine.readings import Launched
from roleprobe.engine.requests import Read, Reading, Tokens


class Way:
    """One prompt at a time. The faster ways override `batches` and `run`."""

    lookahead = 1
    """How many token budgets of prompts it likes to choose its batches from."""
    overlaps = False
    """The next pass is to be launched before the last one's readings are taken."""

    def __init__(self, hooked: HookedModel) -> None:
        self.hooked = hooked

    def batches(self, reads: Sequence[Read], budget: int) -> list[list[Read]]:
        return [[read] for read in reads]

    def run(self, batch: Sequence[Read]) -> list[Reading]:
        return [self.hooked.read_alone(read) for read in batch]

    def launch(self, batch: Sequence[Read]) -> Launched:
        readings = self.run(batch)
        return lambda: readings

    def start_replies(self, prompts: Sequence[Tokens], budget: int) -> Step:
        """Run sorted prompts, as left-padded rows that can be continued."""
        ids = self.hooked.tensor(left_padded(prompts, max(map(len, prompts))))
        return self.hooked.step(ids, self.hooked.left_mask(prompts), None)

    def reply_ended(self, tokens: Tokens, cache: Any, row: int) -> None:
        """A chance to keep what the cache's `row` holds of `tokens`, before it is dropped."""

    def forget(self) -> None:
        """Let go of whatever is kept between batches."""


def left_padded(rows: Sequence[Sequence[int]], width: int) -> list[list[int]]:
    return [[row[0]] * (width - len(row)) + list(row) for row in rows]
