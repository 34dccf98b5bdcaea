"""`questions.parquet`: a study's questions, each with its distractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from roleprobe.hashing import digest
from roleprobe.parquet import read_parquet, write_parquet
from roleprobe.questions.question import Question

SCHEMA = pa.schema(
    {
        "question_id": pa.string(),
        "question": pa.string(),
        "choices": pa.list_(pa.string()),
        "answer": pa.int32(),
        "accepted": pa.list_(pa.string()),
        "subject": pa.string(),
        "origin": pa.string(),
        "distractor": pa.string(),
    }
)


@dataclass(frozen=True, slots=True)
class Item:
    question: Question
    distractor: str = ""
    """A wrong option's letter, or a wrong open answer."""

    @property
    def gold(self) -> str:
        question = self.question
        if question.answer is not None:
            return question.letters[question.answer]
        return question.accepted[0] if question.accepted else ""


def write_items(items: Sequence[Item], path: Path) -> None:
    rows = [
        {
            "question_id": item.question.id,
            "question": item.question.text,
            "choices": item.question.choices,
            "answer": item.question.answer,
            "accepted": item.question.accepted,
            "subject": item.question.subject,
            "origin": item.question.origin,
            "distractor": item.distractor,
        }
        for item in items
    ]
    data_hash = digest([row | {"origin": None} for row in rows])
    write_parquet(pa.Table.from_pylist(rows, SCHEMA), path, {"data_hash": data_hash})


def read_items(path: Path) -> list[Item]:
    return [
        Item(
            Question(
                row["question"],
                tuple(row["choices"]),
                row["answer"],
                tuple(row["accepted"]),
                row["subject"],
                row["origin"],
            ),
            row["distractor"],
        )
        for row in read_parquet(path).to_pylist()
    ]
