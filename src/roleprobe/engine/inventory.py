"""Shows and prunes the activation cache."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roleprobe.engine.cache import DESCRIPTION
from roleprobe.engine.shards import SUFFIX
from roleprobe.errors import UserError
from roleprobe.files.atomic import PARTIAL_SUFFIX

DAY = 86400


def describe(root: Path) -> Iterator[str]:
    """A line for each model."""
    for folder, model in _models(root):
        shards = [path.stat() for path in folder.glob(f"*{SUFFIX}")]
        if shards:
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
    for path in (path for folder in folders for path in folder.iterdir()):
        # A young partial file is another run's write in progress.
        days = {SUFFIX: unused_days, PARTIAL_SUFFIX: 1}.get(path.suffix)
        with suppress(FileNotFoundError):
            status = path.stat()
            if days is not None and time.time() - status.st_mtime >= days * DAY:
                path.unlink()
                freed += status.st_size
    return freed


def _models(root: Path) -> list[tuple[Path, dict]]:
    root = root.expanduser()
    if not root.is_dir():
        raise UserError(f"There is no cache at {root}. Name its folder with --cache.")
    return [(p.parent, json.loads(p.read_bytes())) for p in sorted(root.glob(f"*/{DESCRIPTION}"))]
