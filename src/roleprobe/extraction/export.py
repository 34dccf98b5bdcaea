"""Extraction as the workflow runs it."""

import json
import logging
import shutil
from contextlib import ExitStack
from pathlib import Path

from roleprobe.activations.formats import RoleWriter
from roleprobe.engine.settings import Extraction
from roleprobe.extraction.labels import provisional
from roleprobe.extraction.question_runner import QuestionRunner
from roleprobe.extraction.serving import use_replies
from roleprobe.extraction.study_rows import study_rows
from roleprobe.files.atomic import PARTIAL_SUFFIX, atomic
from roleprobe.models.files import read_model_files
from roleprobe.models.loading import Loader
from roleprobe.models.shape import state_width
from roleprobe.prompts.settings import RoleSet
from roleprobe.questions.store import read_items

log = logging.getLogger(__name__)


def extract(
    questions: Path,
    model: Path,
    role_set: RoleSet,
    layers: list[int],
    readouts: list[str],
    part: int,
    parts: int,
    fingerprint: str,
    settings: Extraction,
    out: Path,
    final_norm: int = 0,
    kept_prefills: Path | None = None,
    served_as: str | None = None,
) -> None:
    """Write the answers and activations of one slice of the questions to the folder `out`.

    Open answers are graded later, so that another grader needs no GPU.
    The folder `kept_prefills` holds the study's choice of prefills for all of its jobs.
    `served_as` is set where a server has written the replies: to `server.model`, or empty.
    """
    for abandoned in out.parent.glob(f".{out.name}.*{PARTIAL_SUFFIX}"):
        shutil.rmtree(abandoned, ignore_errors=True)
    study = read_items(questions)
    items = study[len(study) * (part - 1) // parts : len(study) * part // parts]
    loader = Loader.on_gpus(read_model_files(model, settings.cache), settings.gpus)
    runner = QuestionRunner(
        loader, role_set, items, layers, readouts, settings, bool(final_norm), provisional
    )
    if served_as is not None:
        use_replies(runner, study, served_as or None)
    config = loader.config.get_text_config()
    notes = {"fingerprint": fingerprint, "dtype": loader.dtype}
    with atomic(out) as folder, ExitStack() as stack:
        writers = {
            role: stack.enter_context(
                RoleWriter(folder, role, readouts, layers, state_width(config), notes)
            )
            for role in role_set.names
        }
        for rows in study_rows(runner, study, kept_prefills):
            for role, role_rows in rows.items():
                for row in role_rows:
                    writers[role].add(row.columns, row.states)
        record = runner.describe()
        (folder / "run.json").write_text(json.dumps(record, indent=2))
    log.info("Ran %(prompts_run)d prompts, %(tokens_run)d tokens. The rest was cached.", record)
