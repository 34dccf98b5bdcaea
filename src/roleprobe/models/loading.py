"""Opening a model's config, tokenizer and weights with transformers."""

import json
import logging
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, Literal

import torch
import transformers
from transformers.quantizers import AutoQuantizationConfig

from roleprobe.errors import UserError
from roleprobe.models.devices import use_gpu, warn_of_offloading
from roleprobe.models.files import ModelFiles
from roleprobe.models.hub_kernels import without_hub_kernels
from roleprobe.models.memory import does_not_fit, fits
from roleprobe.models.narrow_weights import matrices_built_in, narrow_type, widen_on_use
from roleprobe.models.shape import UNPACKED_FORMATS
from roleprobe.models.weight_files import stored_type

log = logging.getLogger(__name__)
# 8-bit layers say at every product that they work in float16, which would bury every other warning.
logging.getLogger("bitsandbytes.autograd._functions").addFilter(
    lambda record: "inputs will be cast" not in record.msg
)


def opened_tokenizer(open_with: Callable[..., Any]) -> Any:
    """`open_with` takes the options of `from_pretrained`."""
    # Mistral's own backend, which is taken wherever it is installed, runs no Jinja template.
    tokenizer = open_with(mistral_format=False, fix_mistral_regex=True)
    backend = getattr(tokenizer, "backend_tokenizer", None)
    # transformers goes by the architecture, and would put Mistral's pattern on another's words.
    if getattr(backend, "fix_mistral_regex", False) and not (
        "[INST]" in tokenizer.get_added_vocab() and "ByteLevel" in repr(tokenizer.decoder)
    ):
        return open_with(mistral_format=False)
    return tokenizer


class Loader:
    """Everything but `model` is cheap, so that a fully cached run never reads the weights."""

    def __init__(self, files: ModelFiles, allow_gpu: bool, required_gpus: int = 0) -> None:
        transformers.logging.disable_progress_bar()
        self.files, self._checkpoint = files, files.checkpoint
        self.on_gpu = allow_gpu and use_gpu(required_gpus)
        self.config = self._open(transformers.AutoConfig, files.folder)

    @classmethod
    def on_gpus(cls, files: ModelFiles, gpus: int | Literal["auto"]) -> "Loader":
        return cls(files, gpus != 0, 0 if gpus == "auto" else gpus)

    @cached_property
    def tokenizer(self) -> Any:
        adapter = self.files.adapter_folder
        has_own = adapter is not None and (adapter / "tokenizer_config.json").exists()
        folder = adapter if has_own else self.files.folder
        tokenizer = opened_tokenizer(partial(self._open, transformers.AutoTokenizer, folder))
        # Multimodal checkpoints may keep the template with their processor.
        processor_template = self.files.folder / "chat_template.json"
        if self._checkpoint.chat_template:
            tokenizer.chat_template = self._checkpoint.chat_template
        elif not tokenizer.chat_template and processor_template.exists():
            tokenizer.chat_template = json.loads(processor_template.read_bytes())["chat_template"]
        return tokenizer

    def decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)

    @property
    def dtype(self) -> str:
        if self._checkpoint.dtype != "auto":
            return self._checkpoint.dtype
        if not self.on_gpu:
            return "float32"
        named = self.config.dtype or self.config.get_text_config().dtype
        return str(named).removeprefix("torch.") if named else self._stored_type

    @cached_property
    def _stored_type(self) -> str:
        return stored_type(self.files.folder)

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name() if self.on_gpu else "cpu"

    @property
    def identity(self) -> dict[str, str | None]:
        return {
            "weights": self.files.weights,
            "adapter": self.files.adapter_weights,
            "dtype": self.dtype,
            "quantization": self._checkpoint.quantization,
            **({"kernels": "hub"} if self._checkpoint.hub_kernels else {}),
        }

    @property
    def context_length(self) -> int | None:
        text = self.config.get_text_config()
        return getattr(text, "max_position_embeddings", None) or getattr(text, "max_seq_len", None)

    @cached_property
    def stop_tokens(self) -> tuple[int, ...]:
        path = self.files.folder / "generation_config.json"
        listed = json.loads(path.read_bytes()).get("eos_token_id") if path.exists() else None
        stops = {self.tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}
        return tuple(sorted(stops - {None}))

    @cached_property
    def model(self) -> Any:
        name = self._checkpoint.id
        log.info("Loading %s (%s, %s)", name, self.dtype, self.device_name)
        loaded: list[Any] = []
        if not fits(lambda: loaded.append(self._with_adapter(self._base_model()))):
            raise does_not_fit(f"{name}, in {self.dtype},", self.on_gpu)
        [model] = loaded
        if self.on_gpu:
            warn_of_offloading(model, name)
        if not self._checkpoint.hub_kernels:
            # Some layers fetch their kernel at their first use.
            model.forward = without_hub_kernels(name)(model.forward)
        return model.eval()

    def _base_model(self) -> Any:
        kind = type(self.config)
        text_side = (
            kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
            and kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        )
        quantized = self._checkpoint.quantization or self._stored_quantization
        widened = self.dtype == "float32" and not (self.on_gpu or quantized)
        narrow = narrow_type(self.files) if widened else None
        with ExitStack() as loading:
            if narrow:
                loading.enter_context(matrices_built_in(narrow))
            if not self._checkpoint.hub_kernels:
                loading.enter_context(without_hub_kernels(self._checkpoint.id))
            model, report = self._open(
                transformers.AutoModelForImageTextToText
                if text_side
                else transformers.AutoModelForCausalLM,
                self.files.folder,
                dtype=getattr(torch, self.dtype),
                device_map="auto" if self.on_gpu else "cpu",
                use_safetensors=True,
                use_kernels=self._checkpoint.hub_kernels,
                output_loading_info=True,
                **self._quantization(),
            )
        if missing := sorted(report["missing_keys"]):
            raise UserError(
                f"{self._checkpoint.id} lacks {len(missing)} weights, such as {missing[0]}, which "
                "would be left random. Use a complete checkpoint of a causal language model."
            )
        if narrow:
            widen_on_use(model)
        return model

    @property
    def _stored_quantization(self) -> dict[str, Any]:
        return getattr(self.config, "quantization_config", None) or {}

    def _quantization(self) -> dict[str, Any]:
        stored = self._stored_quantization
        if bits := self._checkpoint.quantization:
            chosen: Any = transformers.BitsAndBytesConfig(
                **{f"load_in_{bits}": True}, bnb_4bit_compute_dtype=self.dtype
            )
        elif stored.get("quant_method") in UNPACKED_FORMATS and not self._checkpoint.hub_kernels:
            chosen = AutoQuantizationConfig.from_dict(stored | {"dequantize": True})
        else:
            return {}
        return {"quantization_config": chosen}

    def _with_adapter(self, model: Any) -> Any:
        if not self.files.adapter_folder:
            return model
        # PEFT imports bitsandbytes, which fetches a kernel on some processors.
        with without_hub_kernels(self._checkpoint.id):
            from peft import PeftModel

            adapted = PeftModel.from_pretrained(model, str(self.files.adapter_folder))
        if adapted.active_peft_config.is_prompt_learning:
            raise UserError("Adapters that add virtual tokens are not supported. Use LoRA.")
        return adapted.get_base_model()

    def _open(self, kind: Any, folder: Any, **options: Any) -> Any:
        trusted = self._checkpoint.trust_remote_code
        try:
            return kind.from_pretrained(folder, trust_remote_code=trusted, **options)
        except (OSError, ValueError, ImportError) as error:
            # Told by where it was raised: other errors mention `trust_remote_code` too.
            if traceback.extract_tb(error.__traceback__)[-1].name == "resolve_trust_remote_code":
                raise UserError(
                    f"{self._checkpoint.id} runs code of its own. If you have read and trust it, "
                    "set `trust_remote_code: true` for this model."
                ) from None
            raise UserError(f"transformers cannot open {self._checkpoint.id}: {error}") from None
