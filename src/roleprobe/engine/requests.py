"""What can be asked of a model, and what comes back."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    import numpy as np

Tokens = tuple[int, ...]
AFTER_FINAL_NORM = -1
"""In a list of layers: the last block's output after the final norm, under its own cache keys."""
# A noncharacter, which no reply holds.
NO_TAG = "\ufdd0"


@dataclass(frozen=True)
class Read:
    """The residual stream, averaged over the last `span` tokens, and the next token's odds."""

    tokens: Tokens
    span: int = 1
    scored: Tokens = ()
    """The next tokens whose probability is wanted. Without any, no logits are computed."""


@dataclass(frozen=True)
class NextToken:
    probabilities: list[float]
    """Of the scored tokens."""
    top_tokens: list[int]
    top_probabilities: list[float]
    entropy: float | None = None
    """Over the whole vocabulary. Version 0.1 stored none."""


@dataclass(frozen=True)
class Reading:
    stored: "np.ndarray"
    """Layers by width, in the model's own type. numpy has no bfloat16: those bits are uint16."""
    next_token: NextToken | None

    @property
    def states(self) -> "np.ndarray":
        """In float32."""
        return widened(self.stored)


def widened(stored: "np.ndarray") -> "np.ndarray":
    if stored.dtype != "uint16":
        return stored.astype("float32", copy=False)
    bits = stored.astype("uint32")
    bits <<= 16
    return bits.view("float32")


class Sampling(NamedTuple):
    temperature: float
    top_p: float
    top_k: int
    """0 keeps every token."""


@dataclass(frozen=True)
class Write:
    """A reply: reasoning, a forced cue, then a one-line answer. A budget of 0 skips one."""

    tokens: Tokens
    reasoning_budget: int
    answer_budget: int
    stops: Tokens
    thinking: bool
    opener: str
    closer: str
    closer_tokens: Tokens
    cue: Tokens
    sampling: Sampling | None = None
    """None is greedy."""
    seed: int = 0
    served: bool = False
    """A server writes it. Then one of the budgets is 0."""

    @classmethod
    def freely(cls, tokens: Tokens, budget: int, stops: Tokens) -> "Write":
        """All that the model writes until it stops, as the `reasoning`."""
        return cls(tokens, budget, 0, stops, False, NO_TAG, NO_TAG, (), ())

    @property
    def key_parts(self) -> tuple:
        """A greedy reply keeps the key that earlier releases gave it."""
        *greedy, sampling, seed, _ = vars(self).values()
        return (*greedy, sampling, seed) if sampling else tuple(greedy)

    @property
    def most_new_tokens(self) -> int:
        bridge = len(self.closer_tokens) + len(self.cue) if self.reasoning_budget else 0
        return self.reasoning_budget + bridge + self.answer_budget


@dataclass
class Written:
    reasoning: list[int]
    cue: list[int]
    answer: list[int]
    cut_off: bool = False
    probability: float = 1.0
    """Of the whole answer. This and the next two hold only for a greedy reply, written locally."""
    margin: float = 1.0
    """The smallest lead of an answer token over its runner-up."""
    entropy: float = 0.0
    """The largest entropy at an answer token."""


Request = Read | Write
Result = TypeVar("Result")
Task = Generator[list[Request], list[Any], Result]
"""Yields requests, is sent their results, and may then ask for more."""


def together(tasks: Sequence[Task[Result]]) -> Task[list[Result]]:
    """Run tasks in step, so that their requests share forward passes."""
    results: dict[int, Result] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while True:
        asked = {}
        for index, reply in replies.items():
            try:
                asked[index] = tasks[index].send(reply)
            except StopIteration as end:
                results[index] = end.value
        if not asked:
            return [results[index] for index in range(len(tasks))]
        answers = iter((yield [request for requests in asked.values() for request in requests]))
        replies = {index: [next(answers) for _ in requests] for index, requests in asked.items()}


def shared_length(first: Tokens, second: Tokens) -> int:
    # By halves, since slices are compared in C. Often one prompt continues the other.
    low, high = 0, min(len(first), len(second))
    if high and first[high - 1] == second[high - 1] and first[:high] == second[:high]:
        return high
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low
