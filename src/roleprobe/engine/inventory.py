"""Shows and prunes the activation cache."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roleprobe.engine.cache import DESCRIPTION, read_description
from roleprobe.engine.shards import SHARD_NAME, shards_in
from roleprobe.errors import UserError
from roleprobe.files.atomic import PARTIAL_SUFFIX

log = logging.getLogger(__name__)

DAY = 86400
MODEL_KEY = "[0-9a-f]" * 16
UNFINISHED = rf"\.({SHARD_NAME}|{DESCRIPTION})\.[0-9a-f]{{8}}{PARTIAL_SUFFIX}"
UNKNOWN = dict.fromkeys(("id", "weights", "dtype"), "?")


def describe(root: Path) -> Iterator[str]:
    """A line for each model."""
    for folder, model in _models(root):
        if shards := [path.stat() for path in shards_in(folder)]:
            if model is UNKNOWN:
                log.warning(
                    "%s is missing or damaged. The next run of that model writes it again.",
                    folder / DESCRIPTION,
                )
            used = time.strftime("%Y-%m-%d", time.localtime(max(s.st_mtime for s in shards)))
            yield (
                f"{folder.name}  {model['id']} @ {model['weights'][:8]}, {model['dtype']}: "
                f"{len(shards)} shards, {sum(s.st_size for s in shards) / 1e6:,.1f} MB, used {used}"
            )


def prune(root: Path, model: str | None, unused_days: float) -> int:
    """Delete shards, and give the bytes freed. `model` is an id, or a key from `describe`."""
    folders = [f for f, found in _models(root) if model in (None, f.name, found["id"])]
    if model and not folders:
        raise UserError(f"{root} holds no model {model!r}. `roleprobe cache show` lists them.")
    freed = 0
    for folder in folders:
        # A young partial file is another run's write in progress.
        ages = {path: 1.0 for path in folder.iterdir() if re.fullmatch(UNFINISHED, path.name)}
        for path, days in (ages | dict.fromkeys(shards_in(folder), unused_days)).items():
            with suppress(FileNotFoundError):
                status = path.stat()
                if time.time() - status.st_mtime >= days * DAY:
                    path.unlink()
                    freed += status.st_size
    return freed


def _models(root: Path) -> list[tuple[Path, dict[str, str]]]:
    root = root.expanduser()
    if not root.is_dir():
        raise UserError(f"There is no cache at {root}. Name its folder with --cache.")
    folders = sorted(root.glob(f"{MODEL_KEY}/"))
    return [(folder, read_description(folder) or UNKNOWN) for folder in folders]
