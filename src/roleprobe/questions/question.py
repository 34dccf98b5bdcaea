"""One question, as every later stage sees it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from string import ascii_uppercase

from roleprobe.files.hashing import digest

LETTERS = ascii_uppercase
ID_COLUMNS = (
    *("id", "questionid", "qid", "uid", "uuid", "exampleid", "sampleid", "itemid", "docid"),
    *("uniqueid", "taskid", "problemid", "rowid", "idx", "ind", "index"),
)


def id_column(names: Iterable[str]) -> str | None:
    by_key = {"".join(filter(str.isalnum, name.lower())): name for name in names}
    return next(filter(None, map(by_key.get, ID_COLUMNS)), None)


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
    metadata: tuple[tuple[str, str | None], ...] = field(default=(), compare=False)
    """The row's other columns, by name and as text."""
    response: str | None = None
    """An answer that the model already gave, to be read in place of a new one."""
    correct: bool | None = None
    """The user's own grade of `response`."""
    messages: tuple[tuple[str, str], ...] = ()
    """The chat up to the answer, by role and text. It stands in place of the study's prompt."""
    number: int | None = field(default=None, compare=False)
    """Its id in a file that holds that as a number."""
    reply: str | None = None
    """The whole text that `response` was read from, reasoning included. None if that is all."""
    response_column: str = field(default="", compare=False)
    """The column that `response` was read from, for messages."""

    @property
    def id(self) -> str:
        return digest(self.text, self.choices)

    @property
    def group(self) -> str:
        """Shared by the repeats of a question, whatever the order of their options."""
        return digest(self.text, sorted(self.choices))

    @property
    def user_id(self) -> str | None:
        """The id that the question has in the user's own file."""
        column = id_column(name for name, text in self.metadata if text)
        return dict(self.metadata)[column] if column else None

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.choices)]
