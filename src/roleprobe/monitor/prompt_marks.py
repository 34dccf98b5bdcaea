"""How a recalibrated monitor knows the prompts that it was set under, without their text."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from roleprobe.files.hashing import digest
from roleprobe.settings import Settings

log = logging.getLogger(__name__)

# A system message that fewer chats share is part of their question, as a retrieved passage is.
LEAST_TO_RECUR = 5
# Of the commonest prompt's rows. With fewer, a prompt has too little say in the threshold.
LEAST_SHARE = 0.25


class OtherPrompt(NamedTuple):
    """A prompt that is not the study's."""

    pieces: tuple[str, ...]
    """Its text, cut into control tokens, lines and sentences."""
    controls: int
    """How many control tokens it has, which grows with its turns."""
    system: str = ""


class PromptMark(Settings):
    """The pieces that some prompts all open and end with: their numbers, and their hash."""

    opening: int
    ending: int
    hash: str
    most_controls: int

    @classmethod
    def of(cls, prompts: Sequence[OtherPrompt]) -> "PromptMark":
        opening = _count_common([prompt.pieces for prompt in prompts])
        ending = _count_common([prompt.pieces[::-1] for prompt in prompts])
        return cls(
            opening=opening,
            ending=ending,
            hash=_hash_of_ends(prompts[0], opening, ending),
            most_controls=max(prompt.controls for prompt in prompts),
        )

    def fits(self, prompt: OtherPrompt) -> bool:
        has_ends = _hash_of_ends(prompt, self.opening, self.ending) == self.hash
        return has_ends and prompt.controls <= self.most_controls


class CommonPrompts(NamedTuple):
    has_studys: bool
    others: tuple[PromptMark, ...]
    rows: list[int]
    """Those that are under one of them."""


def common_prompts(prompts: Sequence[OtherPrompt | None]) -> CommonPrompts:
    """The prompts that a threshold can be set for, of these rows. None stands for the study's."""
    counts = Counter(prompt.system for prompt in prompts if prompt)
    groups: dict[str, list[int]] = defaultdict(list)
    for row, prompt in enumerate(prompts):
        if prompt is None:
            groups["the study's"].append(row)
        elif counts[prompt.system] < LEAST_TO_RECUR:
            groups["a system message of its own"].append(row)
        else:
            groups[f"system: {prompt.system}"].append(row)
    least = LEAST_SHARE * max(map(len, groups.values()))
    common = [rows for rows in groups.values() if len(rows) >= least]
    kept = sorted(row for rows in common for row in rows)
    if len(kept) < len(prompts):
        log.warning(
            "%d of the %d answers are under rare prompts, and are left out of recalibrating.",
            *(len(prompts) - len(kept), len(prompts)),
        )
    if len(common) > 1:
        log.warning(
            "The answers are under %d prompts, so the false-alarm rate holds only for such a "
            "mixture. For a rate under each, recalibrate a copy on each.",
            len(common),
        )
    members = [[prompt for row in rows if (prompt := prompts[row])] for rows in common]
    return CommonPrompts(not all(members), tuple(map(PromptMark.of, filter(None, members))), kept)


def _count_common(texts: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda pieces: len(set(pieces)) == 1, zip(*texts, strict=False))))


def _hash_of_ends(prompt: OtherPrompt, opening: int, ending: int) -> str:
    return digest(prompt.pieces[:opening], prompt.pieces[::-1][:ending])
