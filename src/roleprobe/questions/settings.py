"""The config keys of a dataset."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from roleprobe.settings import Name, Settings


class Columns(Settings):
    """Which column holds what, where the names are not recognised. `a.b` is a nested field."""

    question: str | tuple[str, ...] | None = Field(
        default=None,
        description="The column of the question, or several to join, such as a passage's.",
    )
    choices: str | tuple[str, ...] | None = Field(
        default=None,
        description="The column that lists the options, or one column for each option.",
    )
    answer: str | None = Field(default=None, description="The column of the gold answer.")
    subject: str | None = Field(default=None, description="The column of the subject.")
    response: str | None = Field(
        default=None,
        description="The column of answers that the model already gave, read in place of new ones.",
    )
    correct: str | None = Field(
        default=None, description="The column of your own grades of those answers."
    )
    ignore: str | tuple[str, ...] | None = Field(
        default=None,
        description="Columns to do without, such as a passage's or that of logged answers.",
    )


class Source(Settings):
    """Where questions come from, and how to read them."""

    source: str = Field(description="A built-in name, a file, a folder or a hub dataset's id.")
    config: str | None = Field(default=None, description="A hub dataset's configuration.")
    split: str | None = Field(default=None, description="A hub dataset's split.")
    revision: str | None = Field(default=None, description="A hub dataset's commit, branch or tag.")
    columns: Columns = Field(default=Columns(), description="Column names that are not recognised.")
    kind: Literal["auto", "multiple_choice", "open", "true_false"] = Field(
        default="auto",
        description="Whether the questions have options, where the file leaves it open.",
    )
    answer_format: Literal["auto", "letter", "index0", "index1", "text"] = Field(
        default="auto", description="What the answer column holds, where the file leaves it open."
    )
    encoding: str | None = Field(
        default=None, description="A text file's encoding, such as `cp1251`."
    )
    separator: str | None = Field(
        default=None,
        pattern=r'^([^"\r\n]|tab)$',
        description="The character between a CSV file's cells, or `tab`.",
    )
    option_separator: str | None = Field(
        default=None, min_length=1, description="The text between options that share a cell."
    )
    header: bool | None = Field(
        default=None,
        description="Whether the first row names the columns. If not, they are 1, 2, ...",
    )
    sheet: str | None = Field(default=None, description="The name of a workbook's sheet.")
    filter: str | None = Field(
        default=None, description="Which filter's lines to read in lm-evaluation-harness's log."
    )
    bad_rows: Literal["stop", "skip"] = Field(
        default="stop", description="Stop at a bad row, or leave such rows out and list them."
    )
    rotate_options: bool = Field(
        default=False, description="Rotate each question's options, to balance the gold letter."
    )
    seed: int = Field(
        default=42,
        description="Seeds the sample, distractors, examples, order of options and built-in facts.",
    )

    def with_columns(self, unseen: Iterable[str] = (), **roles: str | None) -> Self:
        """A copy with these `columns`, which also ignores those that the model never saw."""
        ignored = self.columns.ignore or ()
        ignore = (*([ignored] if isinstance(ignored, str) else ignored), *unseen)
        columns = self.columns.model_copy(update=roles | {"ignore": ignore})
        return self.model_copy(update={"columns": columns})


class Logged(Source):
    """A source that a monitor scores: its responses, chats and grades are found by their names."""


class Examples(Settings):
    """Solved questions that are shown before each tested one."""

    count: PositiveInt = Field(description="How many.")
    source: str | None = Field(
        default=None, description="Where they come from. Unset: the dataset's own source."
    )
    split: str | None = Field(default=None, description="A hub dataset's split, such as `dev`.")
    per_subject: bool = Field(
        default=False, description="Show each question examples of its own subject."
    )


class Dataset(Source):
    name: Name = Field(description="Its folder under `results/`.")
    questions: PositiveInt | Literal["all"] = Field(default="all", description="How many to use.")
    sample: Literal["stratified", "first"] = Field(
        default="stratified",
        description="Draw in proportion to the subjects, or take the first rows.",
    )
    grader: str | None = Field(
        default=None,
        pattern=r"^.+:[A-Za-z_]\w*$",
        description="Your own grader of open answers: `file.py:function` or `module:function`.",
    )
    examples: NonNegativeInt | Examples = Field(
        default=0, description="How many few-shot examples to show. They are never tested."
    )

    @property
    def wanted_examples(self) -> Examples | None:
        if isinstance(self.examples, int):
            return Examples(count=self.examples) if self.examples else None
        return self.examples

    @property
    def examples_source(self) -> Source | None:
        """None unless the examples have a source of their own, which is read by the same keys."""
        wanted = self.wanted_examples
        if wanted is None or not (wanted.source or wanted.split):
            return None
        keys = self.model_dump(include=set(Source.model_fields))
        keys["columns"] |= {"response": None, "correct": None}
        if wanted.source not in (None, self.source):
            keys |= {"source": wanted.source, "config": None, "split": None, "revision": None}
        return Source.model_validate(keys | {"split": wanted.split or keys["split"]})
