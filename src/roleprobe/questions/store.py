"""`questions.parquet`: a study's questions, each with its distractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from roleprobe.files.hashing import digest
from roleprobe.files.parquet import read_parquet, write_parquet
from roleprobe.questions.question import Question

QUESTION_FIELDS = {
    "question_id": pa.string(),
    "question": pa.string(),
    "choices": pa.list_(pa.string()),
    "answer": pa.int32(),
    "accepted": pa.list_(pa.string()),
    "subject": pa.string(),
    "origin": pa.string(),
}
SCHEMA = pa.schema(
    QUESTION_FIELDS
    | {
        "distractor": pa.string(),
        "metadata": pa.map_(pa.string(), pa.string()),
        "response": pa.string(),
        "reply": pa.string(),
        "correct": pa.bool_(),
        "examples": pa.list_(pa.struct(QUESTION_FIELDS)),
    }
)


@dataclass(frozen=True, slots=True)
class Item:
    question: Question
    distractor: str = ""
    """A wrong option's letter, or a wrong open answer."""
    examples: tuple[Question, ...] = ()
    """Solved questions to show before this one."""

    @property
    def gold(self) -> str:
        question = self.question
        if question.answer is not None:
            return question.letters[question.answer]
        return question.accepted[0] if question.accepted else ""


def items_table(items: Sequence[Item]) -> pa.Table:
    rows = [
        _record(item.question)
        | {
            "distractor": item.distractor,
            "metadata": list(item.question.metadata),
            "response": item.question.response,
            "reply": item.question.reply,
            "correct": item.question.correct,
            "examples": [_record(example) for example in item.examples],
        }
        for item in items
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def items_from(table: pa.Table) -> list[Item]:
    return [
        Item(_question(row), row["distractor"], tuple(map(_question, row.get("examples") or ())))
        for row in table.to_pylist()
    ]


def data_hash(items: Sequence[Item]) -> str:
    """Identifies what the model sees and how it is labelled: not where a row came from."""
    rows = []
    for item in items:
        optional = {
            "response": item.question.response,
            "reply": item.question.reply,
            "correct": item.question.correct,
            "examples": [_record(example) | {"origin": None} for example in item.examples] or None,
        }
        used = {name: value for name, value in optional.items() if value is not None}
        rows.append(_record(item.question) | {"origin": None, "distractor": item.distractor} | used)
    return digest(rows)


def write_items(items: Sequence[Item], path: Path) -> None:
    write_parquet(items_table(items), path, {"data_hash": data_hash(items)})


def read_items(path: Path) -> list[Item]:
    return items_from(read_parquet(path))


def _record(question: Question) -> dict[str, Any]:
    return {
        "question_id": question.id,
        "question": question.text,
        "choices": question.choices,
        "answer": question.answer,
        "accepted": question.accepted,
        "subject": question.subject,
        "origin": question.origin,
    }


def _question(row: dict[str, Any]) -> Question:
    return Question(
        row["question"],
        tuple(row["choices"]),
        row["answer"],
        tuple(row["accepted"]),
        row["subject"],
        row["origin"],
        tuple(row.get("metadata") or ()),
        row.get("response"),
        row.get("correct"),
        reply=row.get("reply"),
    )
