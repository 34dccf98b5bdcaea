"""`roleprobe check`: tries each study of a config on a few questions."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from roleprobe.extraction.loading import Loader
from roleprobe.extraction.progress import with_progress
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.hashing import draw
from roleprobe.models.files import locate
from roleprobe.planning.plan import Plan
from roleprobe.planning.study import Study
from roleprobe.questions.jobs import select_items
from roleprobe.questions.store import Item
from roleprobe.tables.diagnostics import behaviour_warnings, measures

# The cache, and the Parquet files made from it.
STORED_COPIES = 2


def check(
    plan: Plan, count: int, here: bool = False, config_files: Sequence[Path] = ()
) -> Iterator[str]:
    """The lines of the report. What is computed goes into the cache, for the full run."""
    items = {name: select_items(dataset.settings) for name, dataset in plan.datasets.items()}
    for study in plan.studies.values():
        if study.prompting == study.variant:
            yield f"\n=== {study.title} ==="
            yield from _check_study(plan, study, items[study.dataset.settings.name], count)


def _check_study(plan: Plan, study: Study, items: list[Item], count: int) -> Iterator[str]:
    settings = plan.config.extraction
    loader = Loader(locate(study.model.checkpoint, settings.cache), allow_gpu=settings.gpus != 0)
    readouts = plan.readouts(study)
    # Every prompt of the full run is measured against the context.
    lengths = QuestionRunner(
        loader, study.role_set, items, study.model.layers, readouts, settings
    ).lengths
    tried = sorted(range(len(items)), key=lambda index: draw("check", index))[:count]
    runner = QuestionRunner(
        loader, study.role_set, [items[i] for i in tried], study.model.layers, readouts, settings
    )
    records: dict[str, list[dict]] = {role: [] for role in study.role_set.names}
    for rows in with_progress(runner.rows(), len(tried), study.title):
        for role, own in rows.items():
            records[role] += [row.columns for row in own]
    finished = time.monotonic()

    for role, found_rows in records.items():
        if found_rows:
            yield from _example(role, found_rows[0], loader)
    found = measures({role: pd.DataFrame(rows) for role, rows in records.items() if rows})
    yield f"\nOn {len(tried)} of {len(items)} questions:"
    yield from (f"  {name.replace('_', ' ')}: {value:.3g}" for name, value in found.items())

    request_runner, needs = runner.request_runner, study.needs
    duration = "not measured, since these questions were cached"
    if request_runner.ready_at:
        timed = sum(runner.lengths) * request_runner.questions_run / len(tried)
        seconds = (finished - request_runner.ready_at) * sum(lengths) / timed
        duration = (
            f"about {max(seconds / 60, 1):.0f} min of extraction ({request_runner.strategy_name})"
        )
    sites = len(study.model.layers) * len(readouts)
    disk = STORED_COPIES * sites * needs.layer_mb() * len(items) / needs.questions
    yield f"\nThe full run, on {loader.device_name} in {loader.dtype}:"
    yield f"  time: {duration}"
    yield f"  memory: about {needs.extraction_mb(loader.on_gpu) / 1000:.1f} GB"
    yield f"  disk: about {max(disk, 1):,.0f} MB, besides the model"
    warnings = behaviour_warnings(found, len(items))
    yield from (f"\nWarning: {text}" for text in warnings.values())
    if not warnings:
        yield "\nNo warnings."


def _example(role: str, row: dict, loader: Loader) -> Iterator[str]:
    yield f"\n--- {role} ---"
    yield from (f"| {line}" for line in (row["prompt"] + row["reasoning"]).split("\n"))
    yield f"Last token before the answer: {loader.tokenizer.decode(row['token_ids'][-1:])!r}"
    if "top_tokens" in row:
        top = zip(row["top_tokens"], row["top_token_probabilities"], strict=True)
        yield "Top next tokens: " + ", ".join(f"{token!r} {share:.2f}" for token, share in top)
    yield f"Answer: {row['answer']!r} ({row['status']}, label {row['label']})"
