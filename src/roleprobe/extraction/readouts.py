"""Where in a reply the residual stream is read. A new readout is one entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from roleprobe.engine.requests import Read, Tokens


@dataclass(frozen=True)
class Transcript:
    prompt: Tokens
    reasoning: Tokens = ()
    cue: Tokens = ()
    answer: Tokens = ()
    landmark: int = 0
    """How many tokens lead up to and include the one that `candidate` or `question` reads."""

    @property
    def before_answer(self) -> Tokens:
        return self.prompt + self.reasoning + self.cue


READOUTS: dict[str, Callable[[Transcript], Read]] = {
    "before_answer": lambda t: Read(t.before_answer),
    "answer_token": lambda t: Read(t.before_answer + t.answer),
    "answer_mean": lambda t: Read(t.before_answer + t.answer, span=max(len(t.answer), 1)),
    "reasoning_end": lambda t: Read(t.prompt + t.reasoning),
}
# Only a single role can name these.
LANDMARKS = ("candidate", "question")


def read_of(readout: str, transcript: Transcript) -> Read:
    if readout in LANDMARKS:
        return Read((transcript.before_answer + transcript.answer)[: transcript.landmark])
    return READOUTS[readout](transcript)
