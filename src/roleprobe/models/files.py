"""A model's files on this machine, and the identity of its weights."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.atomic import write_text
from roleprobe.files.damage import reading
from roleprobe.files.hashing import digest, file_digest
from roleprobe.models.describe import file_stamp, local_folder
from roleprobe.models.hub import download
from roleprobe.models.settings import Checkpoint
from roleprobe.models.weight_files import stored_tensors
from roleprobe.settings import Settings

# The tokenizer's files are left out: the token ids stand for them.
VALUE_FILES = ("*.safetensors", "*.index.json", "config.json", "adapter_config.json", "*.py")
# A system message then goes in front of the question, which every version of the format allows.
MISTRAL_TEMPLATE = "<s>[INST]{{ messages[-1].content }}[/INST]"


class ModelFiles(Settings):
    checkpoint: Checkpoint
    folder: Path
    adapter_folder: Path | None
    weights: str
    """The hub commit, or a hash of the folder's contents."""
    adapter_weights: str | None

    def present(self) -> bool:
        folders = filter(None, (self.folder, self.adapter_folder))
        return all(any(folder.glob("*.safetensors")) for folder in folders)


def locate(checkpoint: Checkpoint, cache: Path) -> ModelFiles:
    """Download what is missing. `cache` remembers the hashes of local weight files."""
    for used, package, extra in (
        (checkpoint.adapter, "peft", "adapters"),
        (checkpoint.quantization, "bitsandbytes", "quantized"),
    ):
        if used and not find_spec(package):
            raise UserError(
                f"{checkpoint.id} needs {package} (the extra `{extra}`). "
                f"Run `pip install {package}` in roleprobe's environment."
            )
    folder, weights = _find(checkpoint.id, checkpoint.revision, checkpoint.trust_remote_code, cache)
    # Here rather than in a job that has waited for a GPU.
    stored_tensors(folder)
    adapter_folder, adapter_weights = (
        _find(checkpoint.adapter, checkpoint.adapter_revision, False, cache)
        if checkpoint.adapter
        else (None, None)
    )
    _refuse_unknown_chat_format(checkpoint, [folder, *filter(None, [adapter_folder])])
    return ModelFiles(
        checkpoint=checkpoint,
        folder=folder,
        adapter_folder=adapter_folder,
        weights=weights,
        adapter_weights=adapter_weights,
    )


def fetch_model(checkpoint: Checkpoint, cache: Path, out: Path) -> None:
    write_text(out, locate(checkpoint, cache).model_dump_json(indent=2))


def read_model_files(path: Path, cache: Path) -> ModelFiles:
    with reading(path):
        files = ModelFiles.model_validate(json.loads(path.read_bytes()))
    # A folder may have changed while the job waited, and a hub cache may have been emptied.
    checkpoint = files.checkpoint
    is_local = any(local_folder(name) for name in (checkpoint.id, checkpoint.adapter) if name)
    return files if files.present() and not is_local else locate(checkpoint, cache)


def _refuse_unknown_chat_format(checkpoint: Checkpoint, folders: list[Path]) -> None:
    """`tekken.json` is the same for Mistral's base and chat models, and holds no template."""
    names = {path.name for path in folders[0].iterdir()}
    if checkpoint.chat_template is not None or "tokenizer.json" in names:
        return
    if "tekken.json" not in names:
        return
    for folder in folders:
        config = folder / "tokenizer_config.json"
        with reading(config, cure="Copy or download the model again."):
            has_template = config.exists() and json.loads(config.read_bytes()).get("chat_template")
        if has_template or any(folder.glob("chat_template.*")):
            return
    raise UserError(
        f"{checkpoint.id} has Mistral's tekken.json and no chat template, so it would be prompted "
        "as a base model. Use a copy of it that has one, or give Mistral's format: "
        f'`chat_template: "{MISTRAL_TEMPLATE}"`. If it is a base model, set `chat_template: ""`.'
    )


def _find(name: str, revision: str | None, with_code: bool, cache: Path) -> tuple[Path, str]:
    local = local_folder(name)
    folder = local.resolve() if local else download(name, revision, with_code)
    if not any(folder.glob("*.safetensors")):
        raise UserError(
            f"{name} has no .safetensors weights, and pickled ones are never loaded. "
            "Convert them with `save_pretrained`, and use that folder."
        )
    if not local:
        return folder, folder.name
    paths = sorted({path for pattern in VALUE_FILES for path in folder.glob(pattern)})
    return folder, digest([(path.name, _remembered_digest(path, cache)) for path in paths])


def _remembered_digest(path: Path, cache: Path) -> str:
    note = cache / "file-hashes" / digest(str(path), file_stamp(path))
    with suppress(OSError, ValueError):
        if len(known := note.read_text()) == 64:
            return known
    with reading(path):
        found = file_digest(path)
    with suppress(OSError):
        write_text(note, found)
    return found
