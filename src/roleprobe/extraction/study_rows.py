"""A study's run over its questions, as `extract` and the workflow's job share it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from roleprobe.errors import UserError
from roleprobe.extraction.prefills import QUESTIONS, choose_prefills
from roleprobe.extraction.progress import progress
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.replies import Row
from roleprobe.questions.store import Item

LEAST_SHARE_READ = 1 / 8


def study_rows(
    runner: QuestionRunner, study: Sequence[Item], kept_prefills: Path | None = None
) -> Iterator[dict[str, list[Row]]]:
    """`study` holds all questions, of which the runner may have a part."""
    runner.use_prefills(choose_prefills(runner, study, kept_prefills).prefills)
    enough = min(QUESTIONS, len(study))
    first: list[dict[str, Any]] = []
    with progress(len(runner.items), runner.loader.files.checkpoint.id) as ended:
        for item, rows in zip(runner.items, runner.rows(ended), strict=True):
            if len(first) < enough and item.question.choices and item.question.response is None:
                first.append(rows["generator"][0].columns)
                if len(first) == enough:
                    _require_answers(first)
            yield rows


def _require_answers(rows: Sequence[dict]) -> None:
    unread = [row for row in rows if not row["answer"]]
    if len(rows) - len(unread) <= LEAST_SHARE_READ * len(rows):
        cut_off = sum(row["status"] == "cut_off" for row in unread)
        raise UserError(
            f"The model does not answer with a letter, and no choice can be read in {len(unread)} "
            f"of its first {len(rows)} replies ({cut_off} were cut off). `roleprobe check` shows "
            "one. Under `prompts.generator`, set another `prefill` or `template`, raise "
            "`answer_tokens` or `reasoning_tokens`, or set `forced_choice: true` to take the "
            "likeliest letter, which the model would not have written."
        )
