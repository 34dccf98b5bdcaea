"""Extraction as the workflow runs it."""

import json
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import torch
from tqdm import tqdm

from roleprobe.activations.formats import RoleWriter
from roleprobe.atomic import PARTIAL_SUFFIX, atomic
from roleprobe.extraction.loading import Loader
from roleprobe.extraction.session import Session
from roleprobe.extraction.settings import Extraction
from roleprobe.models.files import read_model_files
from roleprobe.prompts.settings import Cast
from roleprobe.questions.store import read_items

log = logging.getLogger(__name__)
T = TypeVar("T")

PROGRESS_SECONDS = 20


def extract(
    questions: Path,
    model: Path,
    cast: Cast,
    layers: list[int],
    readouts: list[str],
    part: int,
    parts: int,
    fingerprint: str,
    settings: Extraction,
    out: Path,
) -> None:
    """Write the answers and activations of one slice of the questions to the folder `out`."""
    for abandoned in out.parent.glob(f".{out.name}.*{PARTIAL_SUFFIX}"):
        shutil.rmtree(abandoned, ignore_errors=True)
    items = read_items(questions)
    items = items[len(items) * (part - 1) // parts : len(items) * part // parts]
    loader = Loader(read_model_files(model, settings.cache), allow_gpu=settings.gpus != 0)
    session = Session(loader, cast, items, layers, readouts, settings)
    config = loader.config.get_text_config()
    notes = {"fingerprint": fingerprint, "dtype": loader.dtype}
    with atomic(out) as folder, ExitStack() as stack:
        writers = {
            role: stack.enter_context(
                RoleWriter(folder, role, readouts, layers, config.hidden_size, notes)
            )
            for role in cast.names
        }
        for rows in with_progress(session.rows(), len(items), loader.files.checkpoint.id):
            for role, role_rows in rows.items():
                for row in role_rows:
                    writers[role].add(row.columns, row.states)
        engine = session.engine
        record = {
            "identity": loader.identity,
            "example_prompt_hash": session.example_prompt_hash,
            "depth": config.num_hidden_layers,
            "device": loader.device_name,
            "threads": torch.get_num_threads(),
            "way": engine.way_name,
            "prompts_run": engine.prompts_run,
            "tokens_run": engine.tokens_run,
        }
        (folder / "run.json").write_text(json.dumps(record, indent=2))
    log.info(
        "Ran %d prompts, %d tokens. The rest was cached.", engine.prompts_run, engine.tokens_run
    )
    _remove_outdated(out, fingerprint)


def with_progress(results: Iterator[T], total: int, name: str) -> Iterator[T]:
    """Whole lines rather than a bar, because jobs share a terminal and write to logs."""
    started = shown = time.monotonic()
    shown_count = 0
    rate: float | None = None
    for count, result in enumerate(results, 1):
        yield result
        now = time.monotonic()
        if now - shown >= PROGRESS_SECONDS or count == total:
            # Cached questions come at once, so the recent pace says more than the average.
            pace = (now - shown) / (count - shown_count)
            rate = pace if rate is None else 0.8 * rate + 0.2 * pace
            meter = tqdm.format_meter(
                count,
                total,
                now - started,
                rate=1 / max(rate, 1e-9),
                bar_format="{n}/{total} questions, {elapsed} so far, about {remaining} left",
            )
            log.info("%s: %s", name, meter)
            shown, shown_count = now, count


def _remove_outdated(out: Path, fingerprint: str) -> None:
    """Exports for earlier settings only take up disk: the cache keeps their values."""
    current = next((folder for folder in out.parents if folder.name == fingerprint), None)
    for folder in current.parent.iterdir() if current else ():
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)
