"""The jobs of an extraction pass. It keeps its own copy of all that it is made from."""

import json
import shutil
from pathlib import Path

from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.files.parquet import notes_of, open_parquet
from roleprobe.models.settings import Server
from roleprobe.workflow.passes import MANIFEST, MODEL, QUESTIONS, REPLIES, ExtractionPass, read_pass


def open_pass(questions: Path, model: Path, planned: ExtractionPass, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(questions, out / QUESTIONS)
    shutil.copyfile(model, out / MODEL)
    as_read = notes_of(open_parquet(questions).schema_arrow)["data_hash"]
    opened = planned.model_copy(update={"questions": as_read})
    write_text(out / MANIFEST, opened.model_dump_json(indent=2))


def write_pass_replies(setup: str, server: Server, settings: Extraction, out: Path) -> None:
    """They go to the cache. `out` only says that they are there."""
    from roleprobe.extraction.question_runner import QuestionRunner
    from roleprobe.extraction.serving import write_replies
    from roleprobe.models.files import read_model_files
    from roleprobe.models.loading import Loader
    from roleprobe.questions.store import read_items

    opened, items = _as_planned(out.parent, setup), read_items(out.parent / QUESTIONS)
    loader = Loader(read_model_files(out.parent / MODEL, settings.cache), allow_gpu=False)
    reading = (opened.layers, opened.readouts, settings)
    runner = QuestionRunner(loader, opened.setup.role_set, items, *reading)
    write_text(out, json.dumps({"sittings": write_replies(runner, items, server, can_read=False)}))


def extract_part(setup: str, part: int, settings: Extraction, prefills: Path, out: Path) -> None:
    from roleprobe.extraction.export import extract
    from roleprobe.extraction.serving import UnusableRepliesError

    folder = out.parent
    opened = _as_planned(folder, setup)
    try:
        extract(
            questions=folder / QUESTIONS,
            model=folder / MODEL,
            role_set=opened.setup.role_set,
            layers=list(opened.layers),
            readouts=list(opened.readouts),
            part=part,
            parts=opened.parts,
            fingerprint=opened.fingerprint,
            settings=settings,
            out=out,
            final_norm=opened.setup.final_norm,
            kept_prefills=prefills,
            served_as=opened.setup.served_as,
        )
    except UnusableRepliesError:
        # So that the next run asks the server again.
        (folder / REPLIES).unlink(missing_ok=True)
        raise
    # Passes for earlier settings only take up disk: the cache keeps their values.
    for other in folder.parent.iterdir():
        if not (found := read_pass(other)) or found.fingerprint != opened.fingerprint:
            shutil.rmtree(other, ignore_errors=True)


def _as_planned(folder: Path, setup: str) -> ExtractionPass:
    """`setup` is the hash of the setup as it is now, which a job in a queue may have outlived."""
    opened = read_pass(folder)
    if not opened or opened.setup.hash != setup:
        raise UserError("The config, model or code changed during the run. Run again.")
    return opened
