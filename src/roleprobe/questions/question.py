"""One question, as every later stage sees it."""

from dataclasses import dataclass
from string import ascii_uppercase

from roleprobe.hashing import digest

LETTERS = ascii_uppercase


@dataclass(frozen=True, slots=True)
class Question:
    """A multiple-choice question, or an open one when it has no `choices`."""

    text: str
    choices: tuple[str, ...] = ()
    answer: int | None = None
    """The gold option, from 0. None for an open question, or one without a gold answer."""
    accepted: tuple[str, ...] = ()
    """The accepted forms of an open question's answer, the reference form first."""
    subject: str = ""
    origin: str = ""
    """The file and row that it was read from, for messages."""

    @property
    def id(self) -> str:
        return digest(self.text, self.choices)

    @property
    def group(self) -> str:
        """Shared by the repeats of a question, whatever the order of their options."""
        return digest(self.text, sorted(self.choices))

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.choices)]
