"""Questions from a built-in name, a file, a folder or a hub dataset."""

import logging
import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.questions.builtin import BUILT_IN
from roleprobe.questions.facts.location import Facts
from roleprobe.questions.formats.files import SUFFIXES, format_suffix
from roleprobe.questions.hub import HubDataset
from roleprobe.questions.local import LocalFiles
from roleprobe.questions.option_order import rotated
from roleprobe.questions.question import Question
from roleprobe.questions.repeats import report_repeats
from roleprobe.questions.sampling import take_sample
from roleprobe.questions.settings import Dataset, Logged, Source

log = logging.getLogger(__name__)

HUB_KEYS = ("config", "split", "revision")
HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+", re.ASCII)


def load_questions(
    source: Source | str | os.PathLike[str],
    *,
    need_answers: bool = True,
    responses: bool = False,
    **keys: Any,
) -> list[Question]:
    """Every row in file order, repeats included.

    `source` is a path, a built-in name or a hub id. `keys` are those of a dataset in the config,
    such as `columns={"answer": "gold"}`. With `questions=N`, the sample that a study would use.

    With `responses`, the rows are read for a monitor: `response`, `messages` and `correct` are
    found by their names, and no row needs any of them or a gold answer.
    """
    dataset = _dataset(source, keys)
    how = Logged(**dataset.model_dump(include=set(Source.model_fields))) if responses else dataset
    questions = read_questions(how, need_answers and not responses)
    return arranged(take_sample(questions, dataset), dataset)


def arranged(questions: Sequence[Question], source: Source) -> list[Question]:
    return rotated(questions, source.seed) if source.rotate_options else list(questions)


def read_questions(source: Source, need_answers: bool = True) -> list[Question]:
    """With their options as the source has them."""
    name = source.source
    if name in BUILT_IN and Path(name).exists():
        log.warning(
            "%s means the built-in source. For the path of that name, write ./%s", name, name
        )
    questions = _locate(source).load(source, need_answers)
    if source.rotate_options and any(q.response is not None or q.messages for q in questions):
        raise UserError(
            "The answers in `columns.response` were given to the options in their own order. "
            "Remove `rotate_options`."
        )
    kinds = {bool(q.choices): q for q in reversed(questions) if not q.messages}
    if len(kinds) > 1:
        raise UserError(
            f"{kinds[True].origin} has options, and {kinds[False].origin} has none. "
            "Keep multiple-choice and open questions in separate sources, or set `kind`."
        )
    if not isinstance(source, Logged):
        report_repeats(questions)
    return questions


def source_signature(source: Source) -> str:
    """Changes when the source's content does. Cheap and offline."""
    signature = _locate(source).signature(source)
    examples = source.examples_source if isinstance(source, Dataset) else None
    return digest(signature, source_signature(examples)) if examples else signature


def estimated_rows(source: Source) -> int:
    """Rough, cheap and offline: for sizing jobs."""
    return _locate(source).estimated_rows()


def _dataset(source: Source | str | os.PathLike[str], keys: dict[str, Any]) -> Dataset:
    for key in {"examples", "grader"}.intersection(keys):
        raise UserError(f"`{key}` is no way to read questions. Give it to `roleprobe.extract`.")
    if isinstance(source, Source):
        given = source.model_dump(include=set(Source.model_fields), exclude_defaults=True)
    else:
        given = {"source": os.fspath(source) if isinstance(source, os.PathLike) else source}
    try:
        return Dataset.model_validate({"name": "questions"} | given | keys)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if key not in Dataset.model_fields:
            known = ", ".join(name for name in Dataset.model_fields if name != "name")
            raise UserError(f"`{key}` is no key of a dataset. Use one of: {known}.") from None
        raise UserError(
            f"`{'.'.join(map(str, problem['loc'][: 1 + (key == 'columns')]))}` is not valid "
            f"({problem['msg']}). {Dataset.model_fields[key].description}"
        ) from None


def _locate(source: Source) -> Facts | HubDataset | LocalFiles:
    hub_keys = [key for key in HUB_KEYS if getattr(source, key) is not None]
    found = _named(source.source, bool(hub_keys))
    if hub_keys and not isinstance(found, HubDataset):
        raise UserError(
            f"`{hub_keys[0]}` is for hub datasets, and {source.source} is not. Remove it."
        )
    return found


def _named(name: str, has_hub_keys: bool) -> Facts | HubDataset | LocalFiles:
    if name in BUILT_IN:
        return BUILT_IN[name]
    # Unlike pathlib, these do not raise on an unknown ~user or a name that is too long.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if name and os.path.exists(path):  # noqa: PTH110
        return LocalFiles(path)
    is_hub_id = HUB_ID.fullmatch(name) and format_suffix(path) not in SUFFIXES
    if is_hub_id and (has_hub_keys or not os.path.isdir(path.parent)):  # noqa: PTH112
        return HubDataset()

    close = get_close_matches(name.lower(), BUILT_IN)
    hint = f"Did you mean {' or '.join(close)}?" if close else f"Built in: {', '.join(BUILT_IN)}."
    raise UserError(
        f"The source {name!r} is no built-in name, and no file or folder (looked from "
        f"{Path.cwd()}). {hint} For a hub dataset, write owner/name and set `split`."
    )
