"""What can be known of a model in milliseconds, without its weights or transformers."""

import json
from contextlib import suppress
from pathlib import Path

from roleprobe.errors import UserError
from roleprobe.files.hashing import digest
from roleprobe.models.hub import COMMIT, hub_file
from roleprobe.models.settings import Checkpoint, Model
from roleprobe.models.shape import STREAM_KEYS, Shape
from roleprobe.models.weight_files import stored_tensors, weight_files


def local_folder(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder if folder.is_dir() else None


def pinned(model: Model) -> Model:
    """The model with branches and tags replaced by the commits that they stand for."""
    commits = {"revision": _commit(model.id, model.revision, "config.json")}
    if model.adapter:
        commits["adapter_revision"] = _commit(
            model.adapter, model.adapter_revision, "adapter_config.json"
        )
    return model.model_copy(update=commits)


def _commit(name: str, revision: str | None, known_file: str) -> str | None:
    if local_folder(name):
        return None
    if revision and COMMIT.fullmatch(revision):
        return revision
    return hub_file(name, revision, known_file).parent.name


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file may have. The change time catches copies that keep the mtime."""
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def folder_stamp(checkpoint: Checkpoint) -> str:
    folders = [local_folder(name) for name in (checkpoint.id, checkpoint.adapter) if name]
    files = [path for folder in folders if folder for path in sorted(folder.iterdir())]
    return digest([file_stamp(path) for path in files if path.is_file()])


def shape_of(checkpoint: Checkpoint) -> Shape:
    folder = local_folder(checkpoint.id)
    path = (
        folder / "config.json"
        if folder
        else hub_file(checkpoint.id, checkpoint.revision, "config.json")
    )
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path} cannot be read ({error}). Set `id` to a folder that `save_pretrained` "
            "wrote; a PEFT adapter goes under `adapter`."
        ) from None
    text = config.get("text_config") or config

    def first(*keys: str) -> int:
        return next((text[key] for key in keys if isinstance(text.get(key), int)), 0)

    depth_keys = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
    if not first(*depth_keys):
        text = _config_with_defaults(path.parent, checkpoint)
    depth, width = first(*depth_keys), first("hidden_size", "n_embd", "d_model", "n_embed")
    inner = first("moe_intermediate_size", "intermediate_size") or 3 * width
    experts = first("num_local_experts", "num_experts", "n_routed_experts") or 1
    heads = first("num_attention_heads") or 1
    queries = first("head_dim") * heads or width
    keys = queries * (first("num_key_value_heads") or heads) // heads
    mlps, embeddings = 3 * depth * width * inner * experts, first("vocab_size") * width
    untied = config.get("tie_word_embeddings") is False
    estimate = 2 * depth * width * (queries + keys) + mlps + embeddings * (1 + untied)

    counted, stored_bytes = _stored_size(checkpoint, path.parent)
    stored_format = (config.get("quantization_config") or {}).get("quant_method")
    if stored_bytes and not counted and not stored_format:
        dtype = config.get("dtype") or config.get("torch_dtype")
        counted = stored_bytes // (4 if dtype == "float32" else 2)
    # A quantised file packs several parameters into each of its numbers.
    parameters = max(counted, estimate) if stored_format else counted or estimate
    unmapped = embeddings + (mlps if experts > 1 else 0)
    streams = first(*STREAM_KEYS) or 1
    return Shape(depth, width * streams, parameters, stored_bytes, stored_format, unmapped)


def _stored_size(checkpoint: Checkpoint, folder: Path) -> tuple[int, int]:
    """Parameters and bytes, each 0 if it is not known. Nothing large is downloaded for this."""
    index = folder / "model.safetensors.index.json"
    # A fault in these files is reported by the job that fetches them.
    with suppress(UserError, OSError, ValueError, KeyError):
        if not (index.exists() or weight_files(folder) or local_folder(checkpoint.id)):
            index = hub_file(checkpoint.id, checkpoint.revision, index.name)
        if index.exists():
            totals = json.loads(index.read_bytes())["metadata"]
            return int(totals.get("total_parameters", 0)), int(totals["total_size"])
        count = sum(tensor.size for tensor in stored_tensors(folder).values())
        return count, sum(path.stat().st_size for path in weight_files(folder))
    return 0, 0


def _config_with_defaults(folder: Path, checkpoint: Checkpoint) -> dict:
    from transformers import AutoConfig

    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=checkpoint.trust_remote_code)
        text = config.get_text_config()
        return text.to_dict() | {"num_hidden_layers": text.num_hidden_layers}
    except (OSError, ValueError, AttributeError) as error:
        raise UserError(f"{checkpoint.id} is no model that transformers knows: {error}") from None


def chosen_layers(model: Model, depth: int) -> tuple[int, ...]:
    if model.layers == "auto":
        return tuple(sorted({max(1, (depth * eighths + 4) // 8) for eighths in range(2, 9)}))
    if model.layers == "all":
        return tuple(range(1, depth + 1))
    if not model.layers or max(model.layers) > depth:
        raise UserError(
            f"Model {model.name} has {depth} layers, but `layers` is {list(model.layers)}. "
            f"List layers from 1 to {depth}, or use `layers: auto` or `all`."
        )
    return tuple(sorted(set(model.layers)))
