"""The config keys of a dataset."""

from typing import Literal

from pydantic import Field, PositiveInt

from roleprobe.settings import Name, Settings


class Columns(Settings):
    """Which column holds what, where the names are not recognised."""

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


class Source(Settings):
    """Where questions come from, and how to read them."""

    source: str = Field(description="A built-in name, a file, a folder or a hub dataset's id.")
    config: str | None = Field(default=None, description="A hub dataset's configuration.")
    split: str | None = Field(default=None, description="A hub dataset's split.")
    revision: str | None = Field(default=None, description="A hub dataset's commit, branch or tag.")
    columns: Columns = Field(default=Columns(), description="Column names that are not recognised.")
    kind: Literal["auto", "multiple_choice", "open"] = Field(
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
    seed: int = Field(
        default=42, description="Seeds the sample, the distractors and the built-in facts."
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
