"""Fetch a dataset's files through huggingface_hub's cache, which also serves them offline."""

import logging
from glob import escape
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from huggingface_hub import get_cached_repo_tree, metadata_load, snapshot_download

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import check_size
from roleprobe.questions.hub_failures import explained
from roleprobe.questions.hub_files import chosen_split, splits_of
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

CARD = "README.md"


class Download(NamedTuple):
    files: dict[str, Path]
    """Each file's path in the repository, and on this machine."""
    split: str
    other_splits: list[str]


def download(source: Source, use_card: bool) -> Download:
    try:
        return _download(source, use_card)
    except UserError:
        raise
    except Exception as error:  # The client passes on its HTTP library's errors too.
        raise UserError(explained(error, source)) from None


def _download(source: Source, use_card: bool) -> Download:
    def fetch(files: list[str], revision: str | None) -> Path:
        patterns = [escape(file) for file in files]
        folder = snapshot_download(
            source.source, repo_type="dataset", revision=revision, allow_patterns=patterns
        )
        return Path(str(folder))

    folder = fetch([CARD], source.revision)
    commit = folder.name
    if source.revision != commit:
        log.warning(
            "%s may change on the hub, and a run would not notice. Pin it with `revision: %s`.",
            *(source.source, commit),
        )
    tree = get_cached_repo_tree(source.source, repo_type="dataset", revision=commit)
    sizes = {file.path: file.size for file in tree}
    splits = splits_of(source, list(sizes), _card_configs(folder / CARD) if use_card else None)
    files = splits.pop(split := chosen_split(source, splits))
    for file in files:
        check_size(sizes[file], f"{source.source}/{file}")
    fetch(files, commit)
    return Download({file: folder / file for file in files}, split, sorted(splits))


def _card_configs(card: Path) -> Any:
    try:
        return (metadata_load(card) or {}).get("configs")
    except (OSError, ValueError, yaml.YAMLError):
        return None
