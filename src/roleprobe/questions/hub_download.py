"""Fetch a dataset's files through huggingface_hub's cache, which also serves them offline."""

import logging
from glob import escape
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import errors, get_cached_repo_tree, metadata_load, snapshot_download

from roleprobe.errors import UserError
from roleprobe.questions.formats.table import check_size
from roleprobe.questions.hub_files import choose_files
from roleprobe.questions.settings import Source

log = logging.getLogger(__name__)

CARD = "README.md"


def download(source: Source, use_card: bool) -> dict[str, Path]:
    """Each file's path in the repository, and on this machine."""
    try:
        return _download(source, use_card)
    except UserError:
        raise
    except Exception as error:  # The client passes on its HTTP library's errors too.
        raise UserError(_explained(error, source)) from None


def _download(source: Source, use_card: bool) -> dict[str, Path]:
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
    files = choose_files(source, list(sizes), _card_configs(folder / CARD) if use_card else None)
    for file in files:
        check_size(sizes[file], f"{source.source}/{file}")
    fetch(files, commit)
    return {file: folder / file for file in files}


def _card_configs(card: Path) -> Any:
    try:
        return (metadata_load(card) or {}).get("configs")
    except (OSError, ValueError, yaml.YAMLError):
        return None


def _explained(error: Exception, source: Source) -> str:
    dataset = source.source
    log_in = "log in with `hf auth login` or set HF_TOKEN"
    causes = (error, error.__cause__)
    if any(isinstance(cause, errors.GatedRepoError) for cause in causes):
        return (
            f"The dataset {dataset} is gated. Accept its terms at "
            f"https://huggingface.co/datasets/{dataset}, then {log_in}."
        )
    if any(isinstance(cause, errors.RevisionNotFoundError) for cause in causes):
        return f"The dataset {dataset} has no revision {source.revision}. Correct `revision`."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return (
            f"{dataset} is neither a path here nor a dataset on the hub. Check its spelling. "
            f"If it is private, {log_in}."
        )
    reason = (str(error.__cause__ or error).strip() or type(error).__name__).splitlines()[0]
    return (
        f"The dataset {dataset} is not in the cache, and the hub cannot be reached ({reason}). "
        "Run `roleprobe questions` on it once from a machine with a connection and the same "
        "HF_HOME, or point `source` at a downloaded copy. `facts` needs no download."
    )
