"""The jobs of an extraction pass. It keeps its own copy of all that it is made from."""

import shutil
from pathlib import Path

from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.files.parquet import notes_of, open_parquet
from roleprobe.workflow.passes import MANIFEST, MODEL, QUESTIONS, ExtractionPass, read_pass


def open_pass(questions: Path, model: Path, planned: ExtractionPass, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(questions, out / QUESTIONS)
    shutil.copyfile(model, out / MODEL)
    as_read = notes_of(open_parquet(questions).schema_arrow)["data_hash"]
    opened = planned.model_copy(update={"questions": as_read})
    write_text(out / MANIFEST, opened.model_dump_json(indent=2))


def extract_part(setup: str, part: int, settings: Extraction, prefills: Path, out: Path) -> None:
    """`setup` is the hash of the setup as it is now, which a job in a queue may have outlived."""
    from roleprobe.extraction.export import extract

    folder = out.parent
    opened = read_pass(folder)
    if not opened or opened.setup.hash != setup:
        raise UserError("The config, model or code changed during the run. Run again.")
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
    )
    # Passes for earlier settings only take up disk: the cache keeps their values.
    for other in folder.parent.iterdir():
        if not (found := read_pass(other)) or found.fingerprint != opened.fingerprint:
            shutil.rmtree(other, ignore_errors=True)
