"""One reply as it is written: steered through reasoning, cue and answer, its states kept."""

from collections.abc import Callable
from random import Random

import numpy as np

from roleprobe.engine.requests import Read, Reading, Write, Written

Decode = Callable[[list[int]], str]
REPLAYED_TOKENS = 4


class Reply:
    """One row's progress."""

    def __init__(self, write: Write, decode: Decode) -> None:
        self.write, self._decode = write, decode
        self.written = Written([], [], [])
        self.done = False
        self.chance = Random(write.seed).random
        self.is_reasoning = write.reasoning_budget > 0
        self._forced: list[int] = []
        self.tokens = list(write.tokens)
        """All that the model has run."""
        self.states: list[np.ndarray] = []
        """At the last of them, from the end of the reasoning on."""

    def step(self, token: int, probability: float, margin: float, entropy: float) -> int:
        """Take the model's proposal, and give the token that it is to continue from."""
        if self.done or (self.is_reasoning and self._reason(token)):
            return token
        if self._forced:
            token = self._forced.pop(0)
            self.done = not self._forced and not self.write.answer_budget
        elif self.write.answer_budget:
            self._answer(token, probability, margin, entropy)
        else:
            self.done = True
        return token

    def replay(self, tokens: list[int], has_stopped: bool) -> bool:
        """Take tokens that were written elsewhere. Whether the reply has ended with them."""
        write = self.write
        # Stepping through a long trace would decode its tail at every token.
        start = tokens[: max(min(len(tokens), write.reasoning_budget) - REPLAYED_TOKENS, 0)]
        if set(write.stops).isdisjoint(start) and write.closer not in self._decode(start):
            self.written.reasoning, tokens = start, tokens[len(start) :]
        for token in [*tokens, *write.stops[:has_stopped]]:
            self.step(token, 1.0, 1.0, 0.0)
            if self.done or self._forced:
                return True
        return False

    def reading(self, read: Read) -> Reading | None:
        """What `read` asks for, if it was seen while writing."""
        end = len(read.tokens) - len(self.tokens) + len(self.states)
        held = read.span <= end <= len(self.states) and not read.scored
        if not held or tuple(self.tokens[: len(read.tokens)]) != read.tokens:
            return None
        return Reading(np.mean(self.states[end - read.span : end], axis=0), None)

    def _reason(self, token: int) -> bool:
        """Whether the token continues the reasoning. If it does not, the cue is queued."""
        write, written = self.write, self.written
        tail = self._decode(written.reasoning[-len(write.closer_tokens) - 2 :])
        closed = write.closer in tail
        ended = closed or token in write.stops
        if not ended and len(written.reasoning) < write.reasoning_budget:
            written.reasoning.append(token)
            return True
        still_open = not closed and (
            write.thinking or write.opener in self._decode(written.reasoning)
        )
        written.cut_off = not ended
        written.cue = [*(write.closer_tokens if still_open else ()), *write.cue]
        self._forced, self.is_reasoning = list(written.cue), False
        return False

    def _answer(self, token: int, probability: float, margin: float, entropy: float) -> None:
        written = self.written
        before = self._decode(written.answer).strip()
        line, newline, _ = self._decode([*written.answer, token]).lstrip().partition("\n")
        if token in self.write.stops or (newline and line.strip() == before):
            self.done = True
        elif len(written.answer) == self.write.answer_budget:
            self.done = written.cut_off = True
        else:
            written.answer.append(token)
            written.probability *= probability
            written.margin = min(written.margin, margin)
            written.entropy = max(written.entropy, entropy)
            self.done = bool(newline)
