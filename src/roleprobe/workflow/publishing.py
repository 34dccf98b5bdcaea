"""Grades the open answers of the extraction jobs, and puts their files under `results/`."""

import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa

from roleprobe.activations.formats import join_parts
from roleprobe.activations.paths import answers_path
from roleprobe.errors import UserError
from roleprobe.extraction.labels import relabelled
from roleprobe.files.atomic import atomic
from roleprobe.files.parquet import notes_of, read_parquet, write_parquet
from roleprobe.grading.graders import named_grader
from roleprobe.questions.store import read_items
from roleprobe.workflow.passes import MANIFEST, QUESTIONS, ExtractionPass

ROW_KEY = ["question_id", "candidate"]
Labels = dict[tuple[str, ...], int | None]


def publish_answers(parts: list[Path], grader: str, out: list[Path]) -> None:
    """`grader` is empty for the built-in one."""
    folder = parts[0].parent
    items = read_items(folder / QUESTIONS)
    if not any(item.question.accepted for item in items):
        for path in out:
            _publish(parts, Path(*path.parts[-2:]), path)
        return
    setup = ExtractionPass.model_validate_json((folder / MANIFEST).read_bytes()).setup
    given = {
        role: pa.concat_tables(read_parquet(answers_path(part, role)) for part in parts)
        for role in setup.role_set.names
    }
    grade, tags = named_grader(grader or None), setup.checkpoint.thinking_tags
    answers = relabelled(given, items, setup.role_set, grade, tags)
    for path in out:
        write_parquet(answers[path.stem], path, notes_of(given[path.stem].schema))


def publish_activations(
    parts: list[Path], answers: list[Path], readout: str, out: list[Path]
) -> None:
    for graded, path in zip(answers, out, strict=True):
        _require_same_traces(parts, graded)
        file, labels = Path(readout, *path.parts[-2:]), _labels(graded)
        extracted = [_labels(answers_path(part, graded.stem)) for part in parts]
        if labels == {row: label for own in extracted for row, label in own.items()}:
            _publish(parts, file, path)
        else:
            join_parts(parts, file, path, partial(_with_labels, labels))


def _require_same_traces(parts: list[Path], answers: Path) -> None:
    """A later pass has them from the cache. Written anew, they may differ, most of all sampled."""
    own = [read_parquet(answers_path(part, answers.stem), ["reasoning"]) for part in parts]
    traces = [pa.concat_tables(own), read_parquet(answers, ["reasoning"])]
    if set(traces[0][0].to_pylist()) != set(traces[1][0].to_pylist()):
        raise UserError(
            f"An added layer was read after other reasoning than {answers} holds, since the cache "
            f"had lost it. Delete {parts[0].parents[1]} and run again, to read all layers anew."
        )


def _labels(path: Path) -> Labels:
    rows = read_parquet(path, [*ROW_KEY, "label"])
    return dict(zip(_keys(rows), rows["label"].to_pylist(), strict=True))


def _keys(rows: pa.Table) -> list[tuple[str, ...]]:
    return list(zip(*(rows[name].to_pylist() for name in ROW_KEY), strict=True))


def _with_labels(labels: Labels, rows: pa.Table) -> pa.Table:
    field = rows.field("label")
    column = pa.array([labels.get(key) for key in _keys(rows)], field.type)
    return rows.set_column(rows.column_names.index("label"), field, column).filter(
        column.is_valid()
    )


def _publish(folders: list[Path], file: Path, out: Path) -> None:
    """One file from those in the extraction jobs' folders. A single one is linked, to save disk."""
    if len(folders) > 1:
        join_parts(folders, file, out)
        return
    source = folders[0] / file
    with atomic(out) as staged:
        # Links share their mtime, so a second one would outdate the first one's probes.
        with suppress(OSError):
            if source.stat().st_nlink == 1:
                os.link(source, staged)
        if not staged.exists():
            shutil.copyfile(source, staged)
