"""The config keys of a dataset."""

from typing import Literal

from pydantic import Field, PositiveInt

from roleprobe.settings import Name, Settings


class Columns(Settings):
    """Which column holds what, where the names are not recognised."""

    question: str | None = Field(None, description="The column of the question.")
    choices: str | tuple[str, ...] | None = Field(
        None, description="The column that lists the options, or one column for each option."
    )
    answer: str | None = Field(None, description="The column of the gold answer.")
    subject: str | None = Field(None, description="The column of the subject.")


class Source(Settings):
    """Where questions come from, and how to read them."""

    source: str = Field(description="A built-in name, a file, a folder or a hub dataset's id.")
    config: str | None = Field(None, description="A hub dataset's configuration.")
    split: str | None = Field(None, description="A hub dataset's split.")
    revision: str | None = Field(None, description="A hub dataset's commit, branch or tag.")
    columns: Columns = Columns()
    answer_format: Literal["auto", "letter", "index0", "index1", "text"] = Field(
        "auto", description="What the answer column holds, where the file leaves it open."
    )
    seed: int = Field(42, description="Seeds the sample, the distractors and the built-in facts.")


class Dataset(Source):
    name: Name = Field(description="Its folder under `results/`.")
    questions: PositiveInt | Literal["all"] = Field("all", description="How many to use.")
    sample: Literal["stratified", "first"] = Field(
        "stratified", description="Draw in proportion to the subjects, or take the first rows."
    )
