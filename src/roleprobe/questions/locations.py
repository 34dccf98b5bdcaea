"""The kinds of place that questions come from."""

from typing import Protocol

from roleprobe.errors import UserError
from roleprobe.questions.question import Question
from roleprobe.questions.settings import Source

HUB_KEYS = ("config", "split", "revision")


class Location(Protocol):
    def load(self, source: Source, need_answers: bool) -> list[Question]: ...

    def signature(self, source: Source) -> str:
        """Changes when the questions do. Offline, and with no heavy import."""

    def estimated_rows(self) -> int: ...


def refuse_hub_keys(source: Source) -> None:
    for key in HUB_KEYS:
        if getattr(source, key) is not None:
            raise UserError(f"`{key}` is for hub datasets, and {source.source} is not. Remove it.")
