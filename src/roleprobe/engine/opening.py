"""From what a caller in Python gives as the model, to a loader and its settings."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import transformers

from roleprobe.engine.settings import Extraction
from roleprobe.errors import UserError
from roleprobe.models.describe import pinned
from roleprobe.models.files import locate
from roleprobe.models.loaded_model import (
    HASHED,
    SUMMED,
    LoadedModel,
    evaluating,
    language_model,
    own_copy,
)
from roleprobe.models.loading import Loader, opened_tokenizer
from roleprobe.models.settings import Checkpoint, Model
from roleprobe.settings import validated

log = logging.getLogger(__name__)

# The other keys of a model say how to load it.
KEYS_OF_A_LOADED_MODEL = {"chat_template", "thinking_tags"}


@contextmanager
def opened(
    model: Any, tokenizer: Any, cache: str | Path | None, keys: Mapping[str, Any]
) -> Iterator[tuple[Loader, Extraction]]:
    """`keys` are a model's and those of `extraction`. Without `cache`, nothing is kept."""
    known = [*Checkpoint.model_fields, *Extraction.model_fields]
    if unknown := sorted(set(keys) - set(known)):
        raise UserError(f"`{unknown[0]}` is no keyword here. The settings are: {', '.join(known)}.")
    of_model = {key: value for key, value in keys.items() if key in Checkpoint.model_fields}
    with TemporaryDirectory(prefix="roleprobe-") as scratch, ExitStack() as stack:
        rest = {key: value for key, value in keys.items() if key not in of_model}
        settings = validated(Extraction, rest | {"cache": Path(cache or scratch).expanduser()})
        if isinstance(model, str | os.PathLike):
            named = validated(Model, of_model | {"id": os.fspath(model), "name": "model"})
            checkpoint = Checkpoint(**pinned(named).model_dump(exclude={"name", "layers"}))
            loader = Loader.on_gpus(locate(checkpoint, settings.cache), settings.gpus)
            if tokenizer is not None:
                loader.tokenizer = own_copy(tokenizer, checkpoint)
        else:
            model = language_model(model)
            stack.enter_context(evaluating(model))
            loader = borrowed(model, tokenizer, of_model, HASHED if cache else SUMMED)
            if loader.unknowable and cache:
                log.warning("The model has %s, so the cache is not used.", loader.unknowable)
                settings = settings.model_copy(update={"cache": Path(scratch)})
        yield loader, settings


def borrowed(
    model: Any, tokenizer: Any, keys: Mapping[str, Any], kind: str | None = None
) -> LoadedModel:
    if others := sorted(set(keys) - KEYS_OF_A_LOADED_MODEL):
        raise UserError(f"`{others[0]}` cannot change a model that is already loaded. Remove it.")
    if tokenizer is None:
        if not model.name_or_path:
            raise UserError("The model does not say where it is from. Pass its `tokenizer=`.")
        try:
            opener = transformers.AutoTokenizer.from_pretrained
            tokenizer = opened_tokenizer(
                partial(opener, model.name_or_path, trust_remote_code=False)
            )
        except (OSError, ValueError) as error:
            raise UserError(f"Pass `tokenizer=`: the model's cannot be opened ({error}).") from None
    name = model.name_or_path or type(model).__name__
    return LoadedModel(model, tokenizer, validated(Checkpoint, {**keys, "id": name}), kind)
