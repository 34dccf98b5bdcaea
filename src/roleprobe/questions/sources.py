"""Questions from a built-in name, a file or a folder."""

import csv
import json
from pathlib import Path

from roleprobe.hashing import digest, file_digest
from roleprobe.questions.question import LETTERS, Question
from roleprobe.questions.settings import Source


def load_questions(source: Source, *, need_answers: bool = True) -> list[Question]:
    if source.source in ("facts", "facts_open"):
        from roleprobe.questions.facts.generate import multiple_choice_facts, open_facts

        return (multiple_choice_facts if source.source == "facts" else open_facts)(source.seed)
    return [question for path in _files(source) for question in _read(path)]


def source_signature(source: Source) -> str:
    return digest(source.source, [file_digest(path) for path in _files(source) if path.exists()])


def estimated_rows(source: Source) -> int:
    return sum(path.stat().st_size // 400 for path in _files(source) if path.exists()) or 2500


def _files(source: Source) -> list[Path]:
    path = Path(source.source)
    return sorted(path.glob("*.csv")) if path.is_dir() else [path]


def _read(path: Path) -> list[Question]:
    questions = []
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            subject = path.stem.removesuffix("_test")
            rows = [(row[0], row[1:-1], row[-1], subject) for row in csv.reader(file)]
        else:
            records = [json.loads(line) for line in file]
            rows = [
                (r["question"], r["choices"], r["answer"], r.get("subject", "")) for r in records
            ]
    for number, (text, choices, answer, subject) in enumerate(rows, 1):
        text, *options = (cell.replace("\r\n", "\n").strip() for cell in [text, *choices])
        gold = LETTERS.index(answer) if isinstance(answer, str) else answer
        questions.append(Question(text, tuple(options), gold, (), subject, f"{path}, row {number}"))
    return questions
