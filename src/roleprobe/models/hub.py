"""Downloads from the model hub, with failures put in the user's terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roleprobe.errors import UserError

COMMIT = re.compile(r"[0-9a-f]{40}")
MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model", "*.tiktoken"]
# Exports for other runtimes, and the makers' own copies of the same weights.
OTHER_FILES = ["*/*", "consolidated*"]


def hub_file(repository: str, revision: str | None, name: str) -> Path:
    """One small file, from the local hub cache if it is there, so that no network is needed."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _explained(repository, revision):
        cached = try_to_load_from_cache(repository, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, name, revision=revision))


def download(repository: str, revision: str | None, with_code: bool) -> Path:
    from huggingface_hub import snapshot_download

    wanted = MODEL_FILES + ["*.py"] * with_code
    with _explained(repository, revision):
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=wanted, ignore_patterns=OTHER_FILES
            )
        )


@contextmanager
def _explained(repository: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError:
        raise UserError(
            f"The model {repository!r} is neither a folder nor a hub id like 'owner/name'. "
            f"Correct `id`; a relative path starts at {Path.cwd()}."
        ) from None
    except errors.RevisionNotFoundError:
        raise UserError(
            f"The model {repository} has no revision {revision!r}. Correct or remove `revision`."
        ) from None
    except (errors.HfHubHTTPError, errors.EntryNotFoundError, OSError) as error:
        cause = error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None) or getattr(
            getattr(error, "response", None), "status_code", None
        )
        if isinstance(error, errors.GatedRepoError) or status == 403:
            problem = (
                f"is gated or refused. Ask for access at https://huggingface.co/{repository}, "
                "then run `hf auth login` or set HF_TOKEN"
            )
        elif status in (401, 404):
            problem = (
                f"is no folder under {Path.cwd()}, and the hub has no such transformers model. "
                "Check `id`; for a private model run `hf auth login` or set HF_TOKEN"
            )
        else:
            problem = (
                f"could not be downloaded ({type(cause).__name__}). Check the network and the "
                "free disk space, or download it elsewhere and set `id` to its folder"
            )
        raise UserError(f"The model {repository} {problem}.") from None
