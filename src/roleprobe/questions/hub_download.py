"""Fetch a dataset's files through huggingface_hub's cache, which also serves them offline."""

import logging
from glob import escape
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import get_cached_repo_tree, metadata_load, snapshot_download

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import check_size
from roleprobe.questions.hub_failures import explained
from roleprobe.questions.hub_files import Split, split_files
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

CARD = "README.md"


def download(source: Source, use_card: bool) -> tuple[Path, Split]:
    """The split, and the folder that holds its files."""
    try:
        return _download(source, use_card)
    except UserError:
        raise
    except Exception as error:  # The client passes on its HTTP library's errors too.
        raise UserError(explained(error, source)) from None


def _download(source: Source, use_card: bool) -> tuple[Path, Split]:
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
    split = split_files(source, list(sizes), _card_configs(folder / CARD) if use_card else None)
    for file in split.files:
        check_size(sizes[file], f"{source.source}/{file}")
    fetch(split.files, commit)
    return folder, split


def _card_configs(card: Path) -> Any:
    try:
        return (metadata_load(card) or {}).get("configs")
    except (OSError, ValueError, yaml.YAMLError):
        return None
